use super::{record::AssetKey, requirements::Requirements, scope::Scope};
use crate::base::{path::AssetPath, settings::Settings};
use crate::store::{Asset, Handle, UntypedHandle, claim::Urgency, id::AssetType};

/// How soon a load starts, or a placement is built: the greater, the sooner; equals go in order.
/// As a component of a request, a placement or a [`Load`](crate::Load), it can be changed at any time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub i32);

impl Priority {
    /// Wanted only if there is time.
    pub const OPTIONAL: Self = Self(-1000);
    /// The default.
    pub const NORMAL: Self = Self(0);
    /// Wanted soon.
    pub const HIGH: Self = Self(1000);
    /// Nothing can go on without it.
    pub const CRITICAL: Self = Self(2000);
}

/// A component that starts a load at once, past the queue and the concurrency cap. Put it on a
/// request, a placement or a [`Load`](crate::Load).
#[derive(Clone, Copy, Debug, Default)]
pub struct SkipQueue;

/// A path with options. Wherever one is taken, a plain path will do.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let assets = Assets::new("assets");
/// let linear = TextureSettings::new(TextureRole::Data);
/// let request = Request::new("height.png").with_settings(&linear).with_priority(Priority::HIGH);
/// let height: Handle<Texture> = assets.load(request);
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) key: AssetKey,
    pub(crate) urgency: Urgency,
    pub(crate) scope: Option<Scope>,
    pub(super) requirements: Requirements,
}

impl Request {
    /// A request at normal priority with default settings.
    pub fn new(path: impl Into<AssetPath>) -> Self {
        AssetKey { path: path.into(), settings: Default::default() }.into_request()
    }

    /// With options for the loader, which are part of the asset's identity.
    #[must_use]
    pub fn with_settings(mut self, settings: &impl Settings) -> Self {
        self.key.settings = self.key.settings.with(settings);
        self
    }

    /// At this priority.
    #[must_use]
    pub fn with_priority(mut self, priority: Priority) -> Self {
        self.urgency.priority = priority.0;
        self
    }

    /// Starting at once, past the queue and the concurrency cap.
    #[must_use]
    pub fn skip_queue(mut self) -> Self {
        self.urgency.skip_queue = true;
        self
    }

    /// Withdrawn when `scope` is cancelled.
    #[must_use]
    pub fn in_scope(mut self, scope: &Scope) -> Self {
        self.scope = Some(scope.clone());
        self
    }

    /// What is asked for.
    pub fn path(&self) -> &AssetPath {
        &self.key.path
    }
}

impl<P: Into<AssetPath>> From<P> for Request {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

/// A request as a component. The entity owns the asset: despawning it withdraws the request.
///
/// [`Priority`], [`Scope`] and [`SkipQueue`] on the same entity take the place of the request's own.
///
/// ```
/// # use hecs_assets::*;
/// # let (mut world, mut assets) = (hecs::World::new(), Assets::new("assets"));
/// let request = world.spawn((AssetRequest::new::<String>("credits.txt"), Priority::HIGH));
/// systems::update(&mut world, &mut assets);
/// let text: Handle<String> = world.get::<&AssetRequest>(request)?.handle().unwrap();
/// # Ok::<(), hecs::ComponentError>(())
/// ```
#[derive(Debug)]
pub struct AssetRequest {
    pub(crate) request: Request,
    pub(crate) asset_type: AssetType,
    pub(crate) handle: Option<UntypedHandle>,
    /// The urgency that the handle has now; `None` once the request is withdrawn.
    pub(crate) applied: Option<Urgency>,
}

impl AssetRequest {
    /// A request for a `T`.
    pub fn new<T: Asset>(request: impl Into<Request>) -> Self {
        Self {
            request: request.into(),
            asset_type: AssetType::of::<T>(),
            handle: None,
            applied: None,
        }
    }

    /// What is asked for.
    pub fn path(&self) -> &AssetPath {
        self.request.path()
    }

    /// The asset's handle, from the first update on, if the request is for a `T`.
    pub fn handle<T: Asset>(&self) -> Option<Handle<T>> {
        self.handle.as_ref()?.typed()
    }
}
