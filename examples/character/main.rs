//! A hero walks by root motion through a blend in two dimensions, attacks on an upper-body layer,
//! looks at a lamp and plants his feet on a slope. `game.rs` is the game's side of that.
//!
//!     cargo run --example character [-- MODEL]
//!
//! `MODEL` needs the joints and clips that `hero.animgraph` names, as KayKit's `Knight.glb` has.
//! Without it, the example makes a figure of its own.

mod game;
mod shapes;

use std::{error::Error, path::PathBuf};

use game::{Game, LAMP, ground_under};
use hecs_assets::{hecs::World, *};

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args_os().nth(1).map(std::path::absolute).transpose()?;
    let folder = file.as_ref().map_or(PathBuf::from("."), |file| file.with_file_name(""));
    let (mut world, mut assets) = (World::new(), Assets::new(folder));
    let model = match file.as_ref().and_then(|file| file.file_name()) {
        Some(name) => assets.load(AssetPath::new("").join(&name.to_string_lossy())),
        None => assets.compile(&shapes::mannequin())?,
    };
    assets.block_on(&model)?;

    let mut game = Game::start(&mut world, &mut assets, &model)?;
    for frame in 1..=360 {
        if let Some(hand) = game.frame(&mut world, &mut assets, 1.0 / 60.0)? {
            println!("{:.2} s: a hit at {hand:.2}", game.seconds);
        }
        if frame % 30 == 0 {
            let joint = |name| systems::node_pose(&world, game.hero, name);
            let (root, head) = (joint("root")?.translation, joint("head")?);
            let miss = head.z_axis.angle_between(LAMP - head.translation).to_degrees();
            let feet = [joint("foot.l")?.translation, joint("foot.r")?.translation];
            let heights = feet.map(|foot| foot.y - ground_under(foot).y);
            println!(
                "{:.2} s: at {root:.2}, looking {miss:.0}° off the lamp, ankles {heights:.2?} above the slope",
                game.seconds
            );
        }
    }
    Ok(())
}
