//! Pictures with 8 bits each of red, green, blue and alpha, and their PNG form.

use std::io::Cursor;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use png::{ColorType, Transformations};

/// The widest and the tallest image that the hardware draws to or samples.
const MAX_EXTENT: u32 = 16384;
/// It bounds the emulator's memory.
pub const MAX_SAMPLES: u64 = 1 << 26;

#[derive(Clone, Copy)]
pub struct Size(pub [u32; 2]);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Size, String> {
        let extent = |text: &str| text.trim().parse().ok().filter(|size| (1..=MAX_EXTENT).contains(size));
        let (width, height) = text.split_once(['x', ',']).unwrap_or((text, text));
        let size = extent(width).zip(extent(height)).map(|size| Size(size.into()));
        size.ok_or_else(|| format!("expected a size such as 640x360, from 1 to {MAX_EXTENT} each way"))
    }
}

pub struct Picture {
    pub size: [u32; 2],
    /// Row by row from the top.
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn blank(Size(size): Size) -> Result<Picture> {
        check_size(size)?;
        Ok(Picture { size, pixels: vec![[0; 4]; (size[0] * size[1]) as usize] })
    }

    /// Averages the samples of each pixel, which lie together.
    pub fn resolve(size: [u32; 2], samples: &[u8]) -> Picture {
        let samples = samples.as_chunks().0;
        let pixels = samples.chunks(samples.len() / (size[0] * size[1]) as usize).map(average).collect();
        Picture { size, pixels }
    }

    /// The next mip level, if there is one.
    pub fn halved(&self) -> Option<Picture> {
        let [width, height] = self.size;
        let size = self.size.map(|extent| (extent / 2).max(1));
        let at = |x: u32, y: u32| self.pixels[(y.min(height - 1) * width + x.min(width - 1)) as usize];
        let pixel = |index: u32| {
            let (x, y) = (index % size[0] * width / size[0], index / size[0] * height / size[1]);
            average(&[at(x, y), at(x + 1, y), at(x, y + 1), at(x + 1, y + 1)])
        };
        (size != self.size).then(|| Picture { size, pixels: (0..size[0] * size[1]).map(pixel).collect() })
    }

    pub fn from_png(file: &[u8]) -> Result<Picture> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(Transformations::ALPHA | Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        check_size([width, height])?;
        let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
        let frame = reader.next_frame(&mut bytes)?;
        let pixels = match frame.color_type {
            ColorType::GrayscaleAlpha => {
                bytes.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect()
            }
            _ => bytes.as_chunks().0.to_vec(),
        };
        Ok(Picture { size: [width, height], pixels })
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(file)
    }
}

fn check_size([width, height]: [u32; 2]) -> Result<()> {
    ensure!(
        width.max(height) <= MAX_EXTENT && u64::from(width * height) <= MAX_SAMPLES,
        "{width}x{height} is too large for a texture"
    );
    Ok(())
}

fn average(pixels: &[[u8; 4]]) -> [u8; 4] {
    let sum = |channel: usize| pixels.iter().map(|pixel| usize::from(pixel[channel])).sum::<usize>();
    std::array::from_fn(|channel| ((sum(channel) + pixels.len() / 2) / pixels.len()) as u8)
}
