mod election;
mod voters;
