//! Folders and `HttpSource` over fetch.

use std::time::Duration;

use hecs_assets::{
    hecs::World,
    source::{FolderSource, HttpSource, MemorySource},
    *,
};

use crate::{mock::*, page::*};

crate::tests! {
    a_folder_is_relative_to_the_page_and_names_are_escaped,
    the_highest_priority_is_fetched_first,
    dropping_the_handle_or_the_assets_ends_the_download,
    progress_follows_the_body,
    transient_faults_are_retried_and_others_are_not,
    a_silent_server_times_out,
    headers_and_the_query_reach_the_server,
    a_redirect_takes_no_header_to_another_origin,
    cookies_go_to_another_origin_only_if_asked,
    a_cors_refusal_is_named_and_a_dead_server_is_not_taken_for_one,
    an_index_page_is_named_and_counts_as_a_missing_file,
    the_size_limit_holds_for_a_compressed_body_too,
    a_reload_passes_the_browsers_cache,
}

fn quick(base: &str) -> HttpSource {
    HttpSource::new(base).unwrap().with_retries(2, Duration::from_millis(1))
}

async fn a_folder_is_relative_to_the_page_and_names_are_escaped() {
    let site = Site("assets");
    site.put("a b/é?%2e.txt", "odd").await;
    site.put("empty.txt", "").await;
    let mut assets = Assets::new("assets");
    assert_eq!(text(&mut assets, "a b/é?%2e.txt").await.unwrap(), "odd");
    assert_eq!(text(&mut assets, "empty.txt").await.unwrap(), "");
    assert_eq!(site.files_seen().await, ["a b/é?%2e.txt", "empty.txt"]);
    let missing = text(&mut assets, "no.txt").await;
    assert_error(missing, ErrorKind::NotFound, "no.txt: the server answered 404");
    assert_error(text(&mut assets, "../index.html").await, ErrorKind::OutsideRoot, "outside");
    for root in ["", ".", "/page/"] {
        assert_eq!(text(&mut Assets::new(root), "assets/a b/é?%2e.txt").await.unwrap(), "odd");
    }
    let from_disk = text(&mut Assets::new("file:///assets"), "a.txt").await;
    assert_error(from_disk, ErrorKind::Malformed, "serve it over HTTP");
}

async fn the_highest_priority_is_fetched_first() {
    let site = Site("priorities");
    site.script("first.txt", [ok("1").hold_after(0)]).await;
    site.put("*", "2").await;
    let mut assets = Assets::new(site.0);
    assets.set_concurrency(1);
    let _first = assets.load::<String>("first.txt");
    frames_until(&mut assets, async |_| !site.seen("first.txt").await.is_empty()).await;
    let [low, raised, _high] = [("low.txt", -1), ("raised.txt", -2), ("high.txt", 5)]
        .map(|(file, it)| assets.load::<String>(Request::new(file).with_priority(Priority(it))));
    assets.set_priority(&raised, Priority(1));
    assets.update();
    site.release("first.txt").await;
    frames_until(&mut assets, async |assets| assets.get(&low).is_some()).await;
    assert_eq!(site.files_seen().await, ["first.txt", "high.txt", "raised.txt", "low.txt"]);
}

async fn dropping_the_handle_or_the_assets_ends_the_download() {
    let site = Site("cancel");
    site.script("*", [ok("never whole").hold_after(2)]).await;
    let mut assets = Assets::new(site.0);
    let [a, _b] = ["a.txt", "b.txt"].map(|file| assets.load::<String>(file));
    frames_until(&mut assets, async |_| site.files_seen().await.len() == 2).await;
    drop(a);
    frames_until(&mut assets, async |_| site.seen("a.txt").await[0].aborted).await;
    assert!(!site.seen("b.txt").await[0].aborted);
    drop(assets);
    while !site.seen("b.txt").await[0].aborted {
        next_frame().await;
    }
}

async fn progress_follows_the_body() {
    let site = Site("progress");
    let body = "x".repeat(400_000);
    site.script("a.txt", [ok(&body).hold_after(100_000)]).await;
    let (mut world, mut assets) = (World::new(), Assets::new(site.0));
    let handle = assets.load::<String>("a.txt");
    let mut seen = Vec::new();
    while seen != [((100_000, Some(400_000)), LoadPhase::Reading)] {
        next_frame().await;
        systems::update(&mut world, &mut assets);
        let loads = world.query_mut::<(&Load, &LoadPhase)>().into_iter();
        seen = loads.map(|(load, stage)| (load.bytes(), *stage)).collect();
    }
    assert_eq!(assets.progress(&handle), 0.125);
    site.release("a.txt").await;
    assets.wait_for(&handle).await.unwrap();
    assert!(assets[&handle] == body);
}

async fn transient_faults_are_retried_and_others_are_not() {
    let site = Site("retries");
    let busy = status(429).header("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT");
    site.script("a.txt", [busy, ok("whole").cut_after(2), ok("whole")]).await;
    site.script("down.txt", [status(503)]).await;
    site.script("denied.txt", [status(403)]).await;
    let mut assets = Assets::new(site.0);
    assert_eq!(text(&mut assets, "a.txt").await.unwrap(), "whole");
    assert_error(text(&mut assets, "denied.txt").await, ErrorKind::Io, "answered 403");
    let down = text(&mut assets_of(quick(site.0)), "down.txt").await;
    assert!(down.as_ref().is_err_and(Error::is_transient));
    assert_error(down, ErrorKind::Io, "503 Service Unavailable (3 tries)");
    for (file, tries) in [("a.txt", 3), ("denied.txt", 1), ("down.txt", 3)] {
        assert_eq!(site.seen(file).await.len(), tries, "{file}");
    }
}

async fn a_silent_server_times_out() {
    let site = Site("silence");
    site.script("a.txt", [ok("never whole").hold_after(2)]).await;
    let mut assets = assets_of(quick(site.0).with_timeout(Duration::from_millis(50)));
    assert_error(text(&mut assets, "a.txt").await, ErrorKind::Io, "timed out");
}

async fn headers_and_the_query_reach_the_server() {
    let site = Site("headers");
    let allowed = "authorization, x-key";
    site.script(
        "a.txt",
        [ok("a").for_any_origin().header("Access-Control-Allow-Headers", allowed)],
    )
    .await;
    let source = quick(&format!("{}?token=1", site.elsewhere())).with_header("X-Key", "secret");
    let source = source.unwrap().with_basic_auth("ann", "pw").unwrap();
    assert_eq!(text(&mut assets_of(source), "a.txt").await.unwrap(), "a");
    let Seen { target, headers, .. } = &site.seen("a.txt").await[0];
    assert_eq!(target, "/page/headers/a.txt?token=1");
    assert_eq!([&headers["x-key"], &headers["authorization"]], ["secret", "Basic YW5uOnB3"]);

    assert_error(quick(".").with_header("Cookie", "a=b"), ErrorKind::Malformed, "with_cookies");
    assert_error(quick(".").with_header("a b", "c"), ErrorKind::Malformed, "does not allow");
    let with_password = site.elsewhere().replace("//", "//ann:pw@");
    assert_error(HttpSource::new(&with_password), ErrorKind::Malformed, "with_basic_auth");
}

async fn a_redirect_takes_no_header_to_another_origin() {
    let site = Site("redirects");
    site.script("a.txt", [status(302).header("Location", &(site.elsewhere() + "b.txt"))]).await;
    let allowed = "authorization, x-key";
    site.script(
        "b.txt",
        [ok("b").for_any_origin().header("Access-Control-Allow-Headers", allowed)],
    )
    .await;
    let mut with_key = assets_of(quick(site.0).with_header("X-Key", "secret").unwrap());
    assert_error(text(&mut with_key, "a.txt").await, ErrorKind::Io, "redirected");
    let mut with_password = assets_of(quick(site.0).with_basic_auth("ann", "pw").unwrap());
    assert_eq!(text(&mut with_password, "a.txt").await.unwrap(), "b");
    let [seen] = &site.seen("b.txt").await[..] else { panic!("not one request") };
    assert!(!seen.headers.contains_key("authorization"), "{seen:?}");
}

async fn cookies_go_to_another_origin_only_if_asked() {
    let site = Site("cookies");
    site.script("login.txt", [ok("").header("Set-Cookie", "player=7; Path=/page/cookies")]).await;
    site.script("a.txt", [ok("a").for_any_origin()]).await;
    let mut assets = Assets::new(site.0);
    text(&mut assets, "login.txt").await.unwrap();
    text(&mut assets, "a.txt").await.unwrap();
    text(&mut assets_of(quick(&site.elsewhere())), "a.txt").await.unwrap();
    let seen = site.seen("a.txt").await;
    assert_eq!(seen[0].headers["cookie"], "player=7");
    assert!(!seen[1].headers.contains_key("cookie"));

    let mut assets = assets_of(quick(&site.elsewhere()).with_cookies());
    assert_error(text(&mut assets, "a.txt").await, ErrorKind::Io, "Allow-Credentials");
    let allowed = ok("b").header("Access-Control-Allow-Origin", &seen[1].headers["origin"]);
    site.script("b.txt", [allowed.header("Access-Control-Allow-Credentials", "true")]).await;
    assert_eq!(text(&mut assets, "b.txt").await.unwrap(), "b");
    assert_eq!(site.seen("b.txt").await[0].headers["cookie"], "player=7");
}

async fn a_cors_refusal_is_named_and_a_dead_server_is_not_taken_for_one() {
    let site = Site("cors");
    site.put("closed.txt", "a").await;
    let moved = status(302).header("Location", &(site.elsewhere() + "closed.txt"));
    site.script("moved.txt", [moved]).await;
    site.script("dead.txt", [hang_up()]).await;
    site.script("back.txt", [hang_up(), ok("back").for_any_origin()]).await;
    let mut assets = assets_of(quick(&site.elsewhere()));
    let refused = text(&mut assets, "closed.txt").await;
    assert!(refused.as_ref().is_err_and(|error| !error.is_transient()));
    assert_error(refused, ErrorKind::Io, "closed.txt: the browser refused it by CORS");
    assert_error(text(&mut assets, "dead.txt").await, ErrorKind::Io, "cannot be reached (3 tries)");
    assert_eq!(text(&mut assets, "back.txt").await.unwrap(), "back");
}

async fn an_index_page_is_named_and_counts_as_a_missing_file() {
    let site = Site("single-page");
    site.script("*", [index_page()]).await;
    let typed_as_html = |body| [ok(body).header("Content-Type", "text/html")];
    site.script("a.gltf", typed_as_html(r#"{"asset": {"version": "2.0"}, "nodes": [{}]}"#)).await;
    let below = MemorySource::new().with("below.txt", "below");
    let mut assets =
        Assets::builder().source("", below).source("", FolderSource::new(site.0)).build();
    assert_eq!(text(&mut assets, "below.txt").await.unwrap(), "below");

    let mut assets = Assets::new(site.0);
    let missing = load::<SceneBundle>(&mut assets, "knight.glb").await;
    assert_error(missing, ErrorKind::NotFound, "answers every path with its index page");
    // The index page is the answer for its sidecar too.
    assert_eq!(load::<SceneBundle>(&mut assets, "a.gltf").await.unwrap().nodes.len(), 1);
    assert!(text(&mut assets, "help.html").await.unwrap().contains("<title>"));
}

async fn the_size_limit_holds_for_a_compressed_body_too() {
    let site = Site("limits");
    site.put("plain.txt", &"x".repeat(1001)).await;
    site.script("large.txt", [ok(&"x".repeat(1001)).gzip()]).await;
    site.script("small.txt", [ok(&"x".repeat(1000)).gzip()]).await;
    let mut limits = Limits::default();
    limits.file_bytes = 1000;
    let mut assets = Assets::builder().source("", FolderSource::new(site.0)).limits(limits).build();
    for file in ["plain.txt", "large.txt"] {
        assert_error(text(&mut assets, file).await, ErrorKind::TooLarge, "file_bytes");
    }
    assert_eq!(text(&mut assets, "small.txt").await.unwrap(), "x".repeat(1000));
}

async fn a_reload_passes_the_browsers_cache() {
    let site = Site("reload");
    site.script("a.txt", [ok("old").header("Cache-Control", "max-age=3600"), ok("new")]).await;
    let mut assets = Assets::new(site.0);
    let handle = assets.load::<String>("a.txt");
    assets.wait_for(&handle).await.unwrap();
    assert_eq!(text(&mut Assets::new(site.0), "a.txt").await.unwrap(), "old");
    assets.reload("a.txt");
    frames_until(&mut assets, async |assets| assets[&handle] == "new").await;
}
