//! Prints a line for each public item in the file of rustdoc's JSON that its argument names.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args_os().nth(1).ok_or("name a file of rustdoc's JSON")?;
    let builder = public_api::Builder::from_rustdoc_json(json);
    print!("{}", builder.omit_blanket_impls(true).omit_auto_trait_impls(true).build()?);
    Ok(())
}
