//! An app with only a store, whose name and schema are known at run time.

use alloc::string::String;
use core::convert::Infallible;

use super::config::ClientConfig;
use super::syncable::{FramesOf, SelectsMode};
use crate::game::GameSpec;
use crate::memory::{Memory, OutOfMemory};
use crate::schema::{DynamicSchema, SchemaRef};

/// As [`StoreOnly`](crate::StoreOnly), for an app in another language. It is its own assets, and
/// shares rooms with a [`StoreApp`](crate::StoreApp) of the same name and schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DynamicApp {
    name: String,
    schema: DynamicSchema,
}

impl DynamicApp {
    /// `name` is as [`StoreApp::NAME`](crate::StoreApp::NAME).
    pub fn new(name: &str, schema: DynamicSchema) -> Self {
        Self { name: name.into(), schema }
    }
}

impl GameSpec for DynamicApp {
    type Input = ();
    type Command = ();
    type Effect = ();
    type Assets = Self;
    type Choice = ();
    type Outcome = ();

    fn name(app: &Self) -> &str {
        &app.name
    }

    fn schema(app: &Self) -> SchemaRef<'_> {
        (&app.schema).into()
    }
}

impl SelectsMode for DynamicApp {
    type Mode<M: Memory> = Infallible;
    type Frames<M: Memory> = Self;

    fn build<M: Memory>(_: &mut M, _: &ClientConfig, app: Self) -> Result<Self, OutOfMemory> {
        Ok(app)
    }

    fn assets<M: Memory>(app: &Self) -> &Self {
        app
    }

    fn frames<M: Memory>(_: &Self) -> Option<&FramesOf<Self, M>> {
        None
    }

    fn frames_mut<M: Memory>(_: &mut Self) -> Option<&mut FramesOf<Self, M>> {
        None
    }
}
