//! Writes each target's seeds into its folder under `corpus`.

use std::{fs, io, path::Path};

fn main() -> io::Result<()> {
    for target in fdsync_fuzz::targets::ALL {
        let folder = Path::new("corpus").join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
