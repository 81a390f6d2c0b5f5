//! The window, its input, and the frame loop.

use std::sync::Arc;

use hecs_assets::{glam::DVec2, systems};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::{MouseButton, MouseScrollDelta, WindowEvent},
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::NamedKey,
    window::{Window, WindowId},
};

use crate::{Outcome, gpu::Gpu, options::Options, renderer::Renderer, stage::Stage};

/// Bytes of geometry and textures a frame.
const UPLOAD_BUDGET: usize = 32 << 20;

pub fn run(options: Options) -> Outcome {
    let events = EventLoop::new().map_err(|error| {
        format!("no window can be opened, but --screenshot needs none: {error}")
    })?;
    let mut app = App { options, view: None, outcome: Ok(()) };
    events.run_app(&mut app)?;
    app.outcome
}

struct App {
    options: Options,
    view: Option<View>,
    outcome: Outcome,
}

struct View {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    gpu: Gpu,
    renderer: Renderer,
    stage: Stage,
    cursor: DVec2,
    held: Option<MouseButton>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.view.is_none() {
            self.outcome = View::open(events, &self.options).map(|view| self.view = Some(view));
        }
        if self.outcome.is_err() {
            events.exit();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(view) = &mut self.view else { return };
        let orbit = &mut view.stage.orbit;
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit();
            }
            WindowEvent::MouseInput { state, button, .. } => {
                view.held = state.is_pressed().then_some(button);
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = DVec2::new(position.x, position.y) / f64::from(view.config.height);
                let drag = cursor - std::mem::replace(&mut view.cursor, cursor);
                match view.held {
                    Some(MouseButton::Left) => orbit.turn(drag),
                    Some(_) => orbit.pan(drag),
                    None => {}
                }
            }
            WindowEvent::MouseWheel { delta, .. } => orbit.zoom(match delta {
                MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                MouseScrollDelta::PixelDelta(pixels) => pixels.y / 40.0,
            }),
            WindowEvent::Resized(_) => view.configure(),
            WindowEvent::RedrawRequested => {
                self.outcome = view.frame();
                if self.outcome.is_err() {
                    events.exit();
                }
            }
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the connection to the display does.
        self.view = None;
    }
}

impl View {
    fn open(events: &ActiveEventLoop, options: &Options) -> Outcome<Self> {
        let [width, height] = options.size;
        let attributes = Window::default_attributes()
            .with_title(options.model.to_string_lossy())
            .with_inner_size(PhysicalSize::new(width, height));
        let (window, instance) = (Arc::new(events.create_window(attributes)?), Gpu::instance());
        let surface = instance.create_surface(window.clone())?;
        let gpu = Gpu::new(&instance, Some(&surface))?;
        let config = surface.get_default_config(&gpu.adapter, width, height);
        let mut config = config.ok_or("the GPU cannot draw to this window")?;
        let formats = surface.get_capabilities(&gpu.adapter).formats;
        config.format =
            formats.into_iter().find(|&format| format.has_srgb_suffix()).unwrap_or(config.format);
        config.present_mode = wgpu::PresentMode::AutoVsync;
        let (renderer, stage) = (Renderer::new(&gpu, config.format), Stage::load(options, &gpu)?);
        let mut view =
            Self { window, surface, config, gpu, renderer, stage, cursor: DVec2::ZERO, held: None };
        view.configure();
        Ok(view)
    }

    fn configure(&mut self) {
        let size = self.window.inner_size();
        (self.config.width, self.config.height) = (size.width.max(1), size.height.max(1));
        self.surface.configure(&self.gpu.device, &self.config);
        self.window.request_redraw();
    }

    fn frame(&mut self) -> Outcome {
        let Stage { world, assets, orbit } = &mut self.stage;
        systems::update(world, assets);
        self.renderer.update(world, assets, UPLOAD_BUDGET);

        use wgpu::CurrentSurfaceTexture::*;
        match self.surface.get_current_texture() {
            Success(frame) | Suboptimal(frame) => {
                let camera = orbit.camera([self.config.width, self.config.height]);
                self.renderer.draw(&frame.texture.create_view(&Default::default()), &camera);
                self.gpu.queue.present(frame);
            }
            // Sends the writes that would otherwise pile up.
            Timeout | Occluded => drop(self.gpu.queue.submit([])),
            Outdated => self.configure(),
            Lost | Validation => return Err("the window's surface was lost".into()),
        }
        self.window.request_redraw();
        Ok(())
    }
}
