use hecs_assets::{AssetPath, source::MemorySource};

/// Stands between two files of an input. Each file is its path, a newline and its bytes.
const SEPARATOR: &[u8] = b"\n=====\n";

/// The files of one input. The first is the one to load.
pub struct Files<'a> {
    pub all: Vec<(AssetPath, &'a [u8])>,
    /// The extension of the first.
    pub kind: &'static str,
}

impl<'a> Files<'a> {
    /// `None` unless the first file has one of the extensions `kinds`.
    pub fn parse(input: &'a [u8], kinds: &[&'static str]) -> Option<Self> {
        let (mut all, mut start) = (Vec::new(), 0);
        for end in memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]) {
            let file = &input[start..end];
            let line = memchr::memchr(b'\n', file)?;
            all.push((AssetPath::new(str::from_utf8(&file[..line]).ok()?), &file[line + 1..]));
            start = end + SEPARATOR.len();
        }
        let kind = kinds.iter().find(|kind| all[0].0.has_extension(kind))?;
        Some(Self { all, kind })
    }

    pub fn first(&self) -> (&AssetPath, &'a [u8]) {
        (&self.all[0].0, self.all[0].1)
    }

    pub fn source(&self) -> MemorySource {
        let add = |source: MemorySource, (path, bytes): &(AssetPath, &[u8])| {
            source.with(path.file(), bytes.to_vec())
        };
        self.all.iter().fold(MemorySource::new(), add)
    }
}
