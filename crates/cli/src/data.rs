//! Buffers on the command line: what each holds at first, and where it goes after the run.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavesmith::MAX_INPUT_BYTES;
use wavesmith_emulator::Device;
use wavesmith_emulator::resource::{self, Dimension, Format, Image};

use crate::claims::Claims;
use crate::files;
use crate::numbers::Number;
use crate::picture::{Picture, Size};

/// Bytes that are only read: numbers after their type, or else a file.
#[derive(Clone)]
pub enum Data {
    Numbers(Number, Vec<u8>),
    File(PathBuf),
}

impl FromStr for Data {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Data> {
        let typed = text.split_once(':').and_then(|(name, list)| Some((Number::from_name(name)?, list)));
        Ok(match typed {
            Some((number, list)) => Data::Numbers(number, number.parse_list(list)?),
            None => Data::File(text.into()),
        })
    }
}

impl Data {
    pub fn load(&self) -> Result<Vec<u8>> {
        match self {
            Data::Numbers(_, bytes) => Ok(bytes.clone()),
            Data::File(path) => files::read(path),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        if let Data::File(path) = self { Some(path) } else { None }
    }
}

#[derive(Clone)]
enum Contents {
    Data(Data),
    Zeros(usize),
    BlankImage(Size),
}

impl Contents {
    fn zeros(count: &str, item_size: usize) -> Result<Contents> {
        let size =
            count.parse::<usize>().map_err(|_| anyhow!("`{count}` is not a size"))?.saturating_mul(item_size);
        ensure!(size <= MAX_INPUT_BYTES, "a buffer is limited to {MAX_INPUT_BYTES} bytes");
        Ok(Contents::Zeros(size))
    }
}

#[derive(Clone)]
enum Sink {
    File(PathBuf),
    Print(Number),
}

/// A buffer or an image in the device's memory.
#[derive(Clone)]
pub struct Resource {
    contents: Contents,
    sink: Option<Sink>,
}

impl From<Data> for Resource {
    fn from(data: Data) -> Resource {
        Resource { contents: Contents::Data(data), sink: None }
    }
}

impl Resource {
    /// Reads `KIND:...`. It is `None` if the text names no kind of buffer.
    pub fn parse(text: &str) -> Result<Option<Resource>> {
        let Some((kind, rest)) = text.split_once(':').filter(|parts| !parts.1.is_empty()) else {
            return Ok(None);
        };
        let two = |form: &str| {
            rest.split_once(':')
                .filter(|parts| !parts.1.is_empty())
                .with_context(|| format!("expected {kind}:{form}"))
        };
        let number = |name| Number::from_name(name).with_context(|| format!("`{name}` is no type of number"));
        let file = || Contents::Data(Data::File(rest.into()));
        let (contents, sink) = match kind {
            "in" => (file(), None),
            "inout" => (file(), Some(Sink::File(rest.into()))),
            "out" => {
                let (size, file) = two("BYTES:FILE")?;
                let contents = match size.contains('x') {
                    true => Contents::BlankImage(size.parse().map_err(anyhow::Error::msg)?),
                    false => Contents::zeros(size, 1)?,
                };
                (contents, Some(Sink::File(file.into())))
            }
            "list" | "show" => {
                let (name, values) = two("TYPE:VALUES")?;
                let number = number(name)?;
                let data = Data::Numbers(number, number.parse_list(values)?);
                (Contents::Data(data), (kind == "show").then_some(Sink::Print(number)))
            }
            "print" => {
                let (name, count) = two("TYPE:COUNT")?;
                let number = number(name)?;
                (Contents::zeros(count, number.size())?, Some(Sink::Print(number)))
            }
            _ => return Ok(None),
        };
        Ok(Some(Resource { contents, sink }))
    }

    /// Its contents, if it is only read.
    pub fn data(&self) -> Option<&Data> {
        if let Resource { contents: Contents::Data(data), sink: None } = self { Some(data) } else { None }
    }

    fn input(&self) -> Option<&Path> {
        if let Contents::Data(data) = &self.contents { data.file() } else { None }
    }

    fn output(&self) -> Option<&Path> {
        self.sink
            .as_ref()
            .map(|sink| if let Sink::File(path) = sink { path.as_path() } else { Path::new("-") })
    }

    /// Claims the files of a launch's resources. A file that `inout` writes back may be read by others of them too.
    pub fn claim<'a>(all: impl Iterator<Item = &'a Resource> + Clone, claims: &mut Claims) -> Result<()> {
        let updated = all.clone().filter(|resource| resource.sink.is_some()).filter_map(Resource::input);
        let updated: Vec<_> = updated.map(files::identity).collect();
        let inputs = all.clone().filter_map(Resource::input);
        claims.read(inputs.filter(|input| !updated.contains(&files::identity(input))));
        all.filter_map(Resource::output).try_for_each(|output| claims.append(output, "a result"))
    }
}

enum Shape {
    Bytes(usize),
    Pixels([u32; 2]),
}

/// Puts resources into a device's memory, and takes the results out after the run.
#[derive(Default)]
pub struct Results<'a> {
    outputs: Vec<(u64, Shape, &'a Sink)>,
    /// The most that a mesh has.
    pub geometries: usize,
}

impl<'a> Results<'a> {
    /// The buffer's address and size.
    pub fn buffer(&mut self, device: &mut Device, resource: &'a Resource) -> Result<(u64, usize)> {
        let bytes = match &resource.contents {
            Contents::Data(data) => data.load()?,
            Contents::Zeros(size) => vec![0; *size],
            Contents::BlankImage(_) => bail!("it is a buffer, whose size is given as out:BYTES:FILE"),
        };
        let address = device.memory.allocate(&bytes);
        self.outputs.extend(resource.sink.iter().map(|sink| (address, Shape::Bytes(bytes.len()), sink)));
        Ok((address, bytes.len()))
    }

    /// A 2D image with all its mip levels. The first is the result.
    pub fn image(&mut self, device: &mut Device, resource: &'a Resource) -> Result<Image> {
        let picture = match &resource.contents {
            Contents::Data(Data::File(path)) => Picture::from_png(&files::read(path)?)
                .with_context(|| format!("cannot read {} as a PNG file", files::display_name(path)))?,
            Contents::BlankImage(size) => Picture::blank(*size)?,
            _ => bail!("an image must be a PNG file, or out:WIDTHxHEIGHT:FILE.png"),
        };
        let [width, height] = picture.size;
        let levels: Vec<_> =
            std::iter::successors(Some(picture), Picture::halved).map(|level| level.pixels).collect();
        let address = device.memory.allocate(levels.concat().as_flattened());
        self.outputs.extend(resource.sink.iter().map(|sink| (address, Shape::Pixels([width, height]), sink)));
        Ok(Image {
            address,
            levels: levels.len() as u32,
            ..Image::new(Dimension::D2, Format::uniform(4, 8, resource::Number::Unorm), [width, height, 1])
        })
    }

    pub fn deliver(&self, device: &Device) -> Result<()> {
        for (address, shape, sink) in &self.outputs {
            let bytes = match *shape {
                Shape::Bytes(size) => device.memory.read(*address, size)?,
                Shape::Pixels(size @ [width, height]) => {
                    let pixels = device.memory.read(*address, 4 * width as usize * height as usize)?;
                    &Picture::resolve(size, pixels).to_png()?
                }
            };
            match sink {
                Sink::File(path) => files::write(path, bytes)?,
                Sink::Print(number) => {
                    let items: Vec<_> = bytes.chunks(number.size()).map(|item| number.format(item)).collect();
                    files::print((items.join(" ") + "\n").as_bytes())?;
                }
            }
        }
        Ok(())
    }
}
