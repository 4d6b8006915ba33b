//! Saves a picture as an uncompressed PNG with no frame buffer, by drawing it once for each row.

use adler2::Adler32;
use crc::{CRC_32_ISO_HDLC, Crc, NoTable};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::RgbColor;
use fdsync_games::arena::SIZE;
use semihosting::fs::File;
use semihosting::io::{Result, Write};

use crate::board::display::Display;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const RGB_OF_8_BITS: [u8; 5] = [8, 2, 0, 0, 0];
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const NO_FILTER: [u8; 1] = [0];

#[inline(never)]
pub(crate) fn save(mut file: File, draw: impl Fn(&mut Display)) -> Result<()> {
    let (width, height) = (SIZE.width.to_be_bytes(), SIZE.height.to_be_bytes());
    file.write_all(SIGNATURE)?;
    write_chunk(&mut file, b"IHDR", &[&width, &height, &RGB_OF_8_BITS])?;
    write_chunk(&mut file, b"IDAT", &[&ZLIB_HEADER])?;
    let mut checksum = Adler32::new();
    for row in 0..SIZE.height {
        let mut display = Display::keeping_row(row);
        draw(&mut display);
        let pixels = display.pixels.map(Rgb888::from).map(|rgb| [rgb.r(), rgb.g(), rgb.b()]);
        let bytes = pixels.as_flattened();
        checksum.write_slice(&NO_FILTER);
        checksum.write_slice(bytes);
        // Each row is a stored block of deflate.
        let (is_last, len) = ([(row + 1 == SIZE.height).into()], 1 + bytes.len() as u16);
        let block = [&is_last[..], &len.to_le_bytes(), &(!len).to_le_bytes(), &NO_FILTER, bytes];
        write_chunk(&mut file, b"IDAT", &block)?;
    }
    write_chunk(&mut file, b"IDAT", &[&checksum.checksum().to_be_bytes()])?;
    write_chunk(&mut file, b"IEND", &[])
}

fn write_chunk(file: &mut File, kind: &[u8], parts: &[&[u8]]) -> Result<()> {
    const CRC: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC);
    let len: usize = parts.iter().map(|part| part.len()).sum();
    file.write_all(&(len as u32).to_be_bytes())?;
    let mut digest = CRC.digest();
    for part in [kind].iter().chain(parts) {
        digest.update(part);
        file.write_all(part)?;
    }
    file.write_all(&digest.finalize().to_be_bytes())
}
