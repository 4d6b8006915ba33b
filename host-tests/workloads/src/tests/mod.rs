mod pages;
mod trials;
