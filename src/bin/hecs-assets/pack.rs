//! `pack`: a folder, a project or an engine's project as one file.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
};

use hecs_assets::{scene::*, ship::*, *};
use indicatif::HumanBytes;

use crate::{
    Outcome,
    cache::CacheOptions,
    open_pack, printable,
    progress::Progress,
    summary::{Summary, may_be_model},
};

/// How many of the files that were left out for one reason are named, unless all are asked for.
const EXAMPLES: usize = 3;
/// How many of the largest files are named, unless all are asked for.
const LARGEST: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// An asset folder, a project file, or a Unity, Godot or Unreal project: a folder, a .zip or a
    /// .unitypackage
    source: PathBuf,
    /// Pack only these files, folders or id://UUIDs, and what they need [default: everything]
    #[arg(value_name = "ENTRY")]
    entries: Vec<String>,
    /// The pack to write
    #[arg(short, long, value_name = "PACK")]
    output: PathBuf,
    /// Write only the difference from this pack; repeat it for the patches that it has had
    #[arg(long, value_name = "OLD")]
    patch_of: Vec<PathBuf>,
    /// Report broken files, pack the rest, and exit with 1
    #[arg(long)]
    keep_going: bool,
    /// Name every file that is left out, and give the size of every file
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten, next_help_heading = "Cache")]
    cache: CacheOptions,
    #[command(flatten, next_help_heading = "Processing (a file's sidecar has the last word)")]
    processing: Processing,
}

#[derive(clap::Args)]
struct Processing {
    /// The settings that suit a kind of device; the options below add to them
    #[arg(long, value_enum)]
    preset: Option<Device>,
    /// Weld vertices, and order them and the triangles for the GPU
    #[arg(long)]
    optimize: bool,
    /// Round vertices and clips, so that they take fewer bits
    #[arg(long)]
    quantize: bool,
    /// How far quantizing may move a joint's tip, as a share of its rig's size [default: 0.0001]
    #[arg(long, value_name = "SHARE")]
    clip_error: Option<f32>,
    /// Make levels of detail
    #[arg(long)]
    lods: bool,
    /// Make meshlets
    #[arg(long)]
    meshlets: bool,
    /// Make mips
    #[arg(long)]
    mips: bool,
    /// The form of textures [default: lossless]
    #[arg(long, value_enum)]
    textures: Option<Textures>,
    /// What comes first [default: fast with pixels or BC textures, else small]
    #[arg(long, value_enum)]
    compression: Option<Goal>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Device {
    /// The fastest loads: --optimize --quantize --mips --textures bc
    Desktop,
    /// Little memory on any GPU: --optimize --quantize --mips --textures basis
    Mobile,
    /// The smallest download: --optimize --quantize
    Web,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Goal {
    /// The time to load
    Fast,
    /// The size
    Small,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Textures {
    /// Exact and small: PNG, JPEG and WebP as they are, most others as PNG
    Lossless,
    /// The same, but never AVIF, DDS, EXR or TIFF, which need features in the game
    Portable,
    /// Decoded and lossless, for any device
    Pixels,
    /// All images as they are
    Source,
    /// BC1, or BC3 where there is alpha
    Bc1,
    /// BC7
    Bc7,
    /// The BC format that suits each image: BC7, BC5 or BC4
    Bc,
    /// Basis Universal, for every GPU
    Basis,
}

impl Processing {
    fn builder(&self) -> AssetsBuilder {
        let mut process = match self.preset {
            None => ProcessSettings::default(),
            Some(Device::Desktop) => ProcessSettings::preset(Preset::Desktop),
            Some(Device::Mobile) => ProcessSettings::preset(Preset::Mobile),
            Some(Device::Web) => ProcessSettings::preset(Preset::Web),
        };
        process.weld |= self.optimize;
        process.optimize |= self.optimize;
        process.quantize |= self.quantize;
        process.clip_error = self.clip_error.unwrap_or(process.clip_error);
        process.mips |= self.mips;
        process.compression = match self.compression {
            None => process.compression,
            Some(Goal::Fast) => Compression::Fast,
            Some(Goal::Small) => Compression::Small,
        };
        process.textures = self.textures.map_or(process.textures, |textures| match textures {
            Textures::Lossless => TextureEncoding::Lossless,
            Textures::Portable => TextureEncoding::Portable,
            Textures::Pixels => TextureEncoding::Pixels,
            Textures::Source => TextureEncoding::Source,
            Textures::Bc1 => TextureEncoding::Bc1,
            Textures::Bc7 => TextureEncoding::Bc7,
            Textures::Bc => TextureEncoding::Bc,
            Textures::Basis => TextureEncoding::Basis,
        });
        let mut model = ModelSettings::default();
        model.lods = self.lods.then(Default::default);
        model.meshlets = self.meshlets.then(Default::default);
        Assets::builder().settings(&process).settings(&model)
    }
}

impl Options {
    pub fn processor(&self) -> std::result::Result<Processor, Box<dyn std::error::Error>> {
        self.cache.apply(Processor::open(&self.source, self.processing.builder())?, &self.output)
    }

    pub fn pack_options(&self) -> Result<PackOptions> {
        let mut pack_options = PackOptions::default();
        pack_options.entries = self.entries.iter().map(AssetPath::from).collect();
        pack_options.keep_going = self.keep_going;
        if !self.patch_of.is_empty() {
            pack_options.patch_of = Some(open_pack(&self.patch_of)?);
        }
        Ok(pack_options)
    }
}

pub fn run(options: &Options) -> Outcome {
    let (mut processor, pack_options) = (options.processor()?, options.pack_options()?);
    let mut progress = Progress::new("packed");
    let report = processor.pack(&options.output, &pack_options, |it| progress.show(it));
    drop(progress);
    let report = report?;

    for (file, warning) in &report.warnings {
        eprintln!("warning: {}: {}", printable(file), printable(warning));
    }
    for error in &report.failed {
        eprintln!("error: {error}");
    }
    let printed = print(&report, options, &mut io::stdout().lock());
    match report.failed.len() {
        0 => Ok(printed?),
        failed => {
            Err(format!("the pack is written, without the files that failed ({failed})").into())
        }
    }
}

fn print(report: &PackReport, options: &Options, out: &mut impl Write) -> io::Result<()> {
    if let Some(engine) = report.engine {
        let mut kinds = BTreeMap::<_, usize>::new();
        for file in &report.packed {
            let extension = std::path::Path::new(file).extension().unwrap_or_default();
            *kinds.entry(printable(&extension.to_string_lossy().to_lowercase())).or_default() += 1;
        }
        let kinds: Vec<_> = kinds.iter().map(|(kind, count)| format!("{count} .{kind}")).collect();
        writeln!(out, "{engine} project; came over: {}", kinds.join(", "))?;
        let mut summary = Summary::default();
        let is_model = |error: &&Error| error.path().is_some_and(may_be_model);
        summary.refused.extend(report.failed.iter().filter(is_model).map(Error::to_string));
        for (file, omissions) in &report.models {
            summary.add_model(file, omissions);
        }
        summary.print(options.verbose, out)?;
    }
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (file, reason) in &report.left_out {
        by_reason.entry(reason).or_default().push(file);
    }
    for (reason, files) in by_reason {
        writeln!(out, "left out ({}): {}", files.len(), printable(reason))?;
        let shown = if options.verbose { files.len() } else { files.len().min(EXAMPLES) };
        for file in &files[..shown] {
            writeln!(out, "    {}", printable(file))?;
        }
        if shown < files.len() {
            writeln!(out, "    and {} more", files.len() - shown)?;
        }
    }
    print_sizes(report, options.verbose, out)?;
    let PackReport { packed, imported, reused, bytes, .. } = report;
    let (output, size) = (options.output.display(), HumanBytes(*bytes));
    writeln!(
        out,
        "{output}: {size}; files: {}, imported: {imported}, from the cache: {reused}",
        packed.len()
    )
}

/// What takes the room, by kind and by file.
fn print_sizes(report: &PackReport, verbose: bool, out: &mut impl Write) -> io::Result<()> {
    if report.sizes.is_empty() {
        return Ok(());
    }
    let row = |bytes: u64| {
        let share = 100.0 * bytes as f64 / report.bytes as f64;
        format!("{:>14} {share:3.0}%", HumanBytes(bytes).to_string())
    };
    writeln!(out, "what takes the room:")?;
    let mut rest = report.bytes;
    for (kind, bytes) in report.bytes_by_kind() {
        writeln!(out, "{}  {kind}", row(bytes))?;
        rest -= bytes;
    }
    writeln!(out, "{}  index and sidecars", row(rest))?;
    writeln!(out, "largest files:")?;
    let shown = if verbose { usize::MAX } else { LARGEST };
    for FileSize { file, bytes, parts, .. } in report.sizes.iter().take(shown) {
        write!(out, "{}  {}", row(*bytes), printable(file))?;
        if parts.len() > 1 {
            let parts = parts.iter().map(|(kind, bytes)| format!("{kind} {}", HumanBytes(*bytes)));
            write!(out, " ({})", Vec::from_iter(parts).join(", "))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
