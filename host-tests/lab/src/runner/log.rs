//! What happened, kept for a test to read where there is a heap to keep it on.

pub(super) struct Log<T> {
    #[cfg(feature = "std")]
    entries: Option<Vec<T>>,
    #[cfg(not(feature = "std"))]
    entries: core::marker::PhantomData<T>,
}

#[cfg(feature = "std")]
impl<T> Log<T> {
    pub(super) fn new(is_kept: bool) -> Self {
        Self { entries: is_kept.then(Vec::new) }
    }

    pub(super) fn push(&mut self, entry: T) {
        if let Some(entries) = &mut self.entries {
            entries.push(entry);
        }
    }

    #[track_caller]
    pub(super) fn entries(&self) -> &[T] {
        self.entries.as_ref().expect("the match was built `without_logs`")
    }
}

#[cfg(not(feature = "std"))]
impl<T> Log<T> {
    pub(super) fn new(_is_kept: bool) -> Self {
        Self { entries: core::marker::PhantomData }
    }

    pub(super) fn push(&mut self, _entry: T) {}
}
