//! The game's side: a hero who circles a lamp on a hillside. The viewer runs it too.

use hecs_assets::{
    glam::{DAffine3, DVec3, dvec3},
    hecs::{Entity, World},
    scene::*,
    *,
};

use super::shapes;

type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const LAMP: DVec3 = dvec3(1.6, 2.2, 0.6);
/// The hillside is a plane through the origin.
const HILL_NORMAL: DVec3 = dvec3(-0.3, 1.0, 0.0);

/// Stands in for a ray cast downwards.
pub fn ground_under(point: DVec3) -> DVec3 {
    point.with_y(-HILL_NORMAL.dot(point.with_y(0.0)))
}

pub struct Game {
    pub hero: Entity,
    pub seconds: f32,
}

impl Game {
    /// `model` must have loaded.
    pub fn start(world: &mut World, assets: &mut Assets, model: &Handle<Prefab>) -> Outcome<Self> {
        let graph = assets.add(AnimationGraph::from_ron(include_str!("hero.animgraph"))?);
        let animator = Animator::following(graph);
        let hero = world.spawn((SGMesh::from(model.clone()), Transform64::IDENTITY, animator));
        world.spawn((SGMesh::from(assets.compile(&shapes::scenery(HILL_NORMAL, LAMP))?),));
        systems::update_by(world, assets, 0.0);
        Ok(Self { hero, seconds: 0.0 })
    }

    /// Returns where the hero's hand is, if a blow lands in this frame.
    pub fn frame(
        &mut self,
        world: &mut World,
        assets: &mut Assets,
        dt: f32,
    ) -> Outcome<Option<DVec3>> {
        let (last, hero) = (self.seconds, self.hero);
        self.seconds += dt;
        let foot = |name| systems::node_pose(world, hero, name).map(|it| (name, it.translation));
        let feet = [foot("foot.l")?, foot("foot.r")?];
        let (animator, place) = world.query_one_mut::<(&mut Animator, &mut Transform64)>(hero)?;

        // Walking: the clips carry the hero, and the game steers and follows the ground.
        animator.set("forwards", self.seconds.min(0.8));
        animator.set("sideways", 0.4 * (self.seconds * 0.9).sin().min(0.0));
        place.0 *= DAffine3::from_rotation_y(0.45 * f64::from(dt));
        place.translation = ground_under(place.translation);

        // Attacking, every three seconds.
        if (last % 3.0..last % 3.0 + dt).contains(&1.5) {
            animator.trigger("attack");
        }

        // Looking, and planting the feet.
        animator.ik_mut("look").set_target(LAMP);
        for (name, foot) in feet {
            let ground = IkTarget::Ground { point: ground_under(foot), normal: HILL_NORMAL };
            animator.ik_mut(name).set_target(ground);
        }

        systems::update_by(world, assets, dt);

        let animator = world.get::<&Animator>(hero)?;
        if let Some(error) = animator.error() {
            return Err(error.clone().into());
        }
        let hand = animator.fired("hit").then(|| systems::node_pose(world, hero, "hand.r"));
        Ok(hand.transpose()?.map(|hand| hand.translation))
    }
}
