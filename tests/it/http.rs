//! The HTTP source, against servers on loopback.
#![cfg(feature = "http")]

use std::{
    io::{self, BufRead, Write},
    sync::{Mutex, mpsc},
    time::Duration,
};

use flate2::{
    Compression,
    write::{DeflateEncoder, GzEncoder, ZlibEncoder},
};
use hecs_assets::{source::HttpSource, *};

use crate::support::{
    Game, files,
    gate::DEADLINE,
    server::{Server, certified},
};

fn source(url: &str) -> HttpSource {
    HttpSource::new(url).unwrap().with_retries(2, Duration::ZERO)
}

fn game(source: HttpSource) -> Game {
    let mut limits = Limits::default();
    limits.file_bytes = 100_000;
    Game {
        assets: Assets::builder().source("", source).limits(limits).workers(1).build(),
        ..Game::new()
    }
}

fn fetch(game: &mut Game, path: &str) -> Result<String> {
    let text = game.assets.load::<String>(path);
    game.assets.block_on(&text).map(|()| game.assets[&text].clone())
}

#[test]
fn a_path_is_escaped_and_stays_under_the_base_url() {
    let server = Server::start(|call| call.answer("200 OK", call.target));
    let mut game = game(source(&format!("{}/game/v1/?key=k", server.url)));
    let target = fetch(&mut game, "a b/%2e%2e/ü?x#1.txt").unwrap();
    assert_eq!(target, "/game/v1/a%20b/%252e%252e/%C3%BC%3Fx%231.txt?key=k");
    assert_eq!(fetch(&mut game, "../v0/a.txt").unwrap_err().kind(), ErrorKind::OutsideRoot);
    assert_eq!(server.targets().len(), 1);
}

#[test]
fn bad_options_are_refused_without_showing_secrets() {
    for url in ["", "files/", "ftp://a.test", "https://me:secret@a.test", "http://a b"] {
        let error = HttpSource::new(url).unwrap_err().to_string();
        assert!(error.starts_with("base URL: ") && !error.contains("secret"), "{error}");
    }
    let error = source("http://a.test").with_header("X-Key", "secret\r\nX: y").unwrap_err();
    assert!(!error.to_string().contains("secret"));
    assert!(source("https://a.test").with_root_certificates(b"none").is_err());
}

#[test]
fn progress_counts_the_bytes_that_have_arrived() {
    let (go_on, told) = mpsc::channel();
    let told = Mutex::new(told);
    let server = Server::start(move |call| {
        call.begin("200 OK\r\nContent-Length: 8")?;
        call.stream.write_all(b"half")?;
        told.lock().unwrap().recv().unwrap();
        call.stream.write_all(b"more")
    });
    let mut game = game(source(&server.url));
    let text = game.assets.load::<String>("a.txt");
    game.update_until(|game| game.assets.progress(&text) == 0.25);
    assert_eq!(game.world.query::<&Load>().iter().next().unwrap().bytes(), (4, Some(8)));
    go_on.send(()).unwrap();
    assert_eq!(fetch(&mut game, "a.txt").unwrap(), "halfmore");
}

#[test]
fn only_transient_faults_are_tried_again_and_only_so_often() {
    let server = Server::start(|call| match (call.target, call.earlier) {
        ("/busy", 0) => call.answer("429 Too Many Requests\r\nRetry-After: 0", ""),
        ("/busy", 1) | ("/down", _) => call.answer("503 Service Unavailable", ""),
        ("/cut", 0) => call.begin("200 OK\r\nContent-Length: 9"),
        ("/cut", 1) => Ok(()),
        ("/missing", _) => call.answer("404 Not Found", ""),
        ("/private", _) => call.answer("403 Forbidden", ""),
        ("/ring", _) => call.answer("302 Found\r\nLocation: ring", ""),
        _ => call.answer("200 OK", "whole"),
    });
    let mut game = game(source(&server.url));
    for (path, expected, requests) in [
        ("busy", "whole", 3),
        ("cut", "whole", 3),
        ("down", "Io: down: the server answered 503 Service Unavailable (3 tries)", 3),
        ("missing", "NotFound: missing: the server answered 404 Not Found", 1),
        ("private", "Io: private: the server answered 403 Forbidden", 1),
        ("ring", "Io: ring: the server redirected more than 10 times", 11),
    ] {
        let before = server.targets().len();
        let result = fetch(&mut game, path).unwrap_or_else(|error| format!("{error:?}"));
        assert_eq!((result.as_str(), server.targets().len() - before), (expected, requests));
    }
}

#[test]
fn a_silent_server_times_out_before_and_within_the_body() {
    let server = Server::start(|call| {
        if call.target == "/body" {
            call.begin("200 OK\r\nContent-Length: 9")?;
        }
        call.stall()
    });
    let mut game = game(source(&server.url).with_timeout(Duration::from_millis(30)));
    for path in ["head", "body"] {
        let expected = format!("{path}: timed out waiting for the server (3 tries)");
        assert_eq!(fetch(&mut game, path).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_file_past_the_limit_is_refused_whether_or_not_its_size_is_told() {
    let server = Server::start(|call| {
        if call.target == "/told" {
            call.begin("200 OK\r\nContent-Length: 999999999999")?;
            return call.stall();
        }
        call.begin("200 OK")?;
        loop {
            call.stream.write_all(&[b'x'; 4096])?;
        }
    });
    let mut game = game(source(&server.url));
    for path in ["told", "endless"] {
        assert_eq!(fetch(&mut game, path).unwrap_err().kind(), ErrorKind::TooLarge);
    }
    assert_eq!(server.targets(), ["/told", "/endless"]);
}

#[test]
fn headers_and_credentials_go_to_the_base_origin_alone() {
    let mirror = Server::start(|call| match call.target {
        "/first" => call.answer("307 Temporary Redirect\r\nLocation: /second", ""),
        _ => call.answer("200 OK", "mirrored"),
    });
    let away = format!("302 Found\r\nLocation: {}/first", mirror.url);
    let home = Server::start(move |call| match call.target {
        "/a.txt" => call.answer("301 Moved Permanently\r\nLocation: moved/a.txt", ""),
        _ => call.answer(&away, ""),
    });
    let source = source(&home.url).with_header("X-Key", "secret").unwrap();
    let mut game = game(source.with_basic_auth("me", "pw").unwrap());
    assert_eq!(fetch(&mut game, "a.txt").unwrap(), "mirrored");
    assert_eq!(mirror.targets(), ["/first", "/second"]);
    for secret in ["x-key: secret", "authorization: Basic bWU6cHc="] {
        assert_eq!(home.targets_with(secret), ["/a.txt", "/moved/a.txt"]);
        assert!(mirror.targets_with(secret).is_empty());
    }
}

#[test]
fn a_uri_in_a_model_reaches_no_other_host() {
    let other = Server::start(|call| call.answer("200 OK", files::buffer(1.0)));
    let host = other.url.strip_prefix("http:").unwrap();
    let uris = [format!("http:{host}/x"), format!("{host}/x"), "other://x".into(), "../x".into()];
    let served = uris.clone();
    let home = Server::start(move |call| {
        let number = call.target.strip_prefix("/base/").and_then(|name| name.strip_suffix(".gltf"));
        match (call.target, number.map(str::parse::<usize>)) {
            (_, Some(Ok(n))) => call.answer("200 OK", files::gltf(&served[n], &served[n])),
            (_, Some(_)) => call.answer("200 OK", files::gltf("a.bin", "a.png")),
            ("/base/a.bin", _) => call.answer("200 OK", files::buffer(1.0)),
            ("/base/a.png", _) => call.answer("200 OK", files::png([0; 4])),
            _ => call.answer("404 Not Found", ""),
        }
    });
    let mut game = game(source(&format!("{}/base", home.url)));
    game.assets.mount("other", source(&other.url));
    let good = game.loaded::<Prefab>("good.gltf");
    assert!(game.assets[&good].warnings().is_empty());
    for n in 0..uris.len() {
        game.failure_of::<Prefab>(format!("{n}.gltf"));
    }
    assert!(other.targets().is_empty());
    assert!(home.targets().iter().all(|target| target.starts_with("/base/")));
}

#[test]
fn https_needs_a_trusted_certificate_and_never_falls_back_to_http() {
    let plain = Server::start(|call| call.answer("200 OK", "plain"));
    let (down, (tls, pem)) = (format!("302 Found\r\nLocation: {}/a", plain.url), certified());
    let server = Server::with_tls(Some(tls), move |call| match call.target {
        "/down" => call.answer(&down, ""),
        _ => call.answer("200 OK", "sealed"),
    });
    let error = fetch(&mut game(source(&server.url)), "a").unwrap_err().to_string();
    assert!(error.contains("certificate") && !error.contains("tries"), "{error}");
    let mut game = game(source(&server.url).with_root_certificates(pem.as_bytes()).unwrap());
    assert_eq!(fetch(&mut game, "a").unwrap(), "sealed");
    let error = fetch(&mut game, "down").unwrap_err();
    assert_eq!(error.to_string(), "down: the server redirected from HTTPS to plain HTTP");
    assert!(plain.targets().is_empty());
}

#[test]
fn a_stalled_download_holds_no_worker_and_ends_with_the_assets() {
    let (tell, told) = mpsc::channel();
    let server = Server::start(move |call| {
        if call.target == "/quick" {
            return call.answer("200 OK", "quick");
        }
        tell.send("asked").unwrap();
        let stalled = call.stall();
        tell.send("hung up").unwrap();
        stalled
    });
    let mut game = game(source(&server.url).with_timeout(DEADLINE * 10));
    let _slow = game.assets.load::<String>("slow");
    game.update();
    assert_eq!(told.recv_timeout(DEADLINE), Ok("asked"));
    assert_eq!(fetch(&mut game, "quick").unwrap(), "quick");
    drop(game);
    assert_eq!(told.recv_timeout(DEADLINE), Ok("hung up"));
}

#[test]
fn a_cancelled_download_frees_its_thread_before_and_within_the_body() {
    let (tell, told) = mpsc::channel();
    let server = Server::start(move |call| {
        match call.target {
            "/quick" => return call.answer("200 OK", "quick"),
            "/body" => call.begin("200 OK\r\nContent-Length: 9")?,
            _ => {}
        }
        tell.send("asked").unwrap();
        let stalled = call.stall();
        tell.send("hung up").unwrap();
        stalled
    });
    let mut game = game(source(&server.url).with_timeout(Duration::MAX).with_connections(1));
    for path in ["head", "body"] {
        let slow = game.assets.load::<String>(path);
        game.update();
        assert_eq!(told.recv_timeout(DEADLINE), Ok("asked"));
        drop(slow);
        game.update();
        assert_eq!(told.recv_timeout(DEADLINE), Ok("hung up"));
        assert_eq!(fetch(&mut game, "quick").unwrap(), "quick");
        game.update();
    }
}

fn compressed<W: Write>(
    mut encoder: W,
    bytes: &[u8],
    finish: fn(W) -> io::Result<Vec<u8>>,
) -> Vec<u8> {
    encoder.write_all(bytes).unwrap();
    finish(encoder).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    compressed(GzEncoder::new(Vec::new(), Compression::fast()), bytes, GzEncoder::finish)
}

fn fetch_coded(coding: &str, body: Vec<u8>) -> Result<String> {
    let head = format!("200 OK\r\nContent-Encoding: {coding}");
    let server = Server::start(move |call| call.answer(&head, &body));
    let fetched = fetch(&mut game(source(&server.url)), "a");
    assert_eq!(server.targets_with("accept-encoding: identity"), ["/a"]);
    fetched
}

#[test]
fn each_content_encoding_is_decoded() {
    let level = Compression::fast();
    let zlib = compressed(ZlibEncoder::new(Vec::new(), level), b"hello", ZlibEncoder::finish);
    let raw = compressed(DeflateEncoder::new(Vec::new(), level), b"hello", DeflateEncoder::finish);
    // A frame of one raw block, and a frame to skip.
    let frame = |text: &[u8]| {
        let length = text.len() as u8;
        [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, length, length << 3 | 1, 0, 0], text].concat()
    };
    let skipped = vec![0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 7];
    for (coding, body) in [
        ("identity", b"hello".to_vec()),
        ("gzip", gzip(b"hello")),
        ("X-GZip", [gzip(b"hel"), gzip(b"lo")].concat()),
        ("deflate", zlib.clone()),
        ("deflate", raw),
        ("deflate, gzip", gzip(&zlib)),
        ("deflate\r\nContent-Encoding: gzip", gzip(&zlib)),
        ("br", b"\x0b\x02\x80hello\x03".to_vec()),
        ("zstd", [frame(b"hel"), skipped, frame(b"lo")].concat()),
    ] {
        assert_eq!(fetch_coded(coding, body).as_deref(), Ok("hello"), "{coding}");
    }
    assert_eq!(fetch_coded("gzip", Vec::new()).as_deref(), Ok(""));
}

#[test]
fn a_coding_that_is_unknown_damaged_or_past_the_limit_is_an_error() {
    let zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    let zlib = compressed(zlib, b"hello, hello", ZlibEncoder::finish);
    for (coding, body, kind) in [
        ("compress", b"hello".to_vec(), ErrorKind::Unsupported),
        ("gzip", b"hello".to_vec(), ErrorKind::Malformed),
        ("gzip", gzip(b"hello")[..14].to_vec(), ErrorKind::Malformed),
        ("deflate", zlib[..6].to_vec(), ErrorKind::Malformed),
        ("br", b"\x0b\x02\x80hel".to_vec(), ErrorKind::Malformed),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0hel".to_vec(), ErrorKind::Malformed),
        ("gzip", gzip(&vec![b'x'; 1 << 20]), ErrorKind::TooLarge),
    ] {
        let error = fetch_coded(coding, body).expect_err(coding);
        assert!(error.kind() == kind && error.to_string().contains(coding), "{error:?}");
    }
}

#[test]
fn a_redirect_may_name_its_target_in_utf_8() {
    let server = Server::start(|call| match call.target {
        "/a" => call.answer("302 Found\r\nLocation: /café", ""),
        target => call.answer("200 OK", target),
    });
    let by_name = server.url.replace("127.0.0.1", "localhost");
    assert_eq!(fetch(&mut game(source(&by_name)), "a").unwrap(), "/caf%C3%A9");
}

#[test]
fn a_connection_is_used_again_until_the_server_closes_it() {
    let server = Server::start(|call| {
        let keeping = |text: &str| format!("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n{text}");
        call.stream.write_all(keeping("open").as_bytes())?;
        io::BufReader::new(&mut *call.stream)
            .lines()
            .map_while(io::Result::ok)
            .find(String::is_empty);
        call.stream.write_all(keeping("kept").as_bytes())
    });
    let mut game = game(source(&server.url));
    assert_eq!(
        ["a", "b", "c"].map(|path| fetch(&mut game, path).unwrap()),
        ["open", "kept", "open"]
    );
}

/// Serves a model whose sidecar adds an event, or else is answered with `other`.
fn events_with_sidecar(other: Option<(&'static str, &'static str)>) -> Result<usize> {
    let server = Server::start(move |call| match (call.target, other) {
        ("/a.gltf", _) => call.answer("200 OK", files::gltf("a.bin", "a.png")),
        ("/a.bin", _) => call.answer("200 OK", files::buffer(1.0)),
        ("/a.png", _) => call.answer("200 OK", files::png([9; 4])),
        ("/a.gltf.hecs", None) => {
            let settings = scene::ModelSettings::default()
                .with_event("rest", scene::ClipEvent::new("hit", 0.0));
            let sidecar = serde_json::json!({
                "format": "hecs-assets/sidecar", "version": 1, "settings": { "model": settings },
            });
            call.answer("200 OK", sidecar.to_string())
        }
        (_, Some((status, body))) => call.answer(status, body),
        _ => call.answer("404 Not Found", ""),
    });
    let mut game = game(source(&server.url));
    let model = game.assets.load::<SceneBundle>("a.gltf");
    game.assets.block_on(&model)?;
    assert_eq!(server.targets().iter().filter(|it| *it == "/a.gltf.hecs").count(), 1);
    Ok(game.assets[&model].clips[0].events.len())
}

#[test]
fn a_loose_file_has_its_sidecar_as_on_disk() {
    assert_eq!(events_with_sidecar(None), Ok(1));
    for missing in [("404 Not Found", ""), ("403 Forbidden", ""), ("200 OK", "<html>")] {
        assert_eq!(events_with_sidecar(Some(missing)), Ok(0), "{missing:?}");
    }
    for broken in [("503 Busy", ""), ("200 OK", r#"{"format": "hecs-assets/sidecar", "ver"#)] {
        let error = events_with_sidecar(Some(broken)).unwrap_err().to_string();
        assert!(error.contains(".hecs"), "{error}");
    }
}
