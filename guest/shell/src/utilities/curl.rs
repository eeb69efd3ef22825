//! `curl` and `wget`, over the host's HTTP.

use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::archives::decompress;
use crate::call::Call;
use crate::host::http::{Head, HttpError, Request};
use crate::options::Options;
use crate::shell::Outcome;
use crate::system::exchange::Exchange;
use crate::system::files::{self, About};
use crate::system::tasks;
use crate::text::{Escapes, decode, encode, unescape};

const MAX_REDIRECTS: usize = 50;
const OPTIONS: &str = "s|silent S|show-error f|fail fail-with-body L|location o|output: O|remote-name create-dirs w|write-out: X|request: \
    H|header: d|data|data-ascii: data-raw: data-binary: data-urlencode: json: F|form: T|upload-file: G|get I|head i|include D|dump-header: u|user: \
    A|user-agent: e|referer: b|cookie: m|max-time: connect-timeout: retry: retry-delay: retry-max-time: retry-all-errors retry-connrefused \
    max-redirs: url: compressed k|insecure N|no-buffer g|globoff 4 # progress-bar no-progress-meter proto: tlsv1.2 http1.1 noproxy: v|verbose";

fn percent_encode(bytes: &[u8]) -> String {
    let encoded = bytes.iter().map(|&byte| match byte {
        b' ' => "+".into(),
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    encoded.collect()
}

/// The scheme, host and port of a URL.
fn origin(url: &str) -> &str {
    let start = url.find("://").map_or(0, |at| at + 3);
    &url[..url[start..].find(['/', '?', '#']).map_or(url.len(), |at| start + at)]
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

fn resolve(base: &str, location: &str) -> String {
    match without_query(base)[origin(base).len()..].rsplit_once('/').map_or("", |(folder, _)| folder) {
        _ if without_query(location).contains("://") => location.into(),
        _ if location.starts_with("//") => format!("{}:{location}", base.split(':').next().unwrap_or("http")),
        _ if location.starts_with('/') => format!("{}{location}", origin(base)),
        folder => format!("{}{folder}/{location}", origin(base)),
    }
}

fn header(response: &Head, name: &str) -> Option<String> {
    response
        .headers
        .iter()
        .find(|(other, _)| other.eq_ignore_ascii_case(name))
        .map(|(_, value)| decode(value))
}

/// The request's body, and its usual content type.
async fn body(call: &Call<'_>, options: &Options) -> Outcome<Option<(Vec<u8>, String)>> {
    let boundary = format!("------------------------{}", files::random_name(16));
    let mut pieces = Vec::new();
    for (key, value) in &options.given {
        pieces.push(match (*key, value.strip_prefix('@')) {
            ("T", _) => call.read(value).await?,
            ("d", Some(name)) => {
                call.read(name).await?.into_iter().filter(|byte| !b"\r\n".contains(byte)).collect()
            }
            ("data-binary" | "json", Some(name)) => call.read(name).await?,
            ("d" | "data-raw" | "data-binary" | "json", _) => encode(value).into(),
            ("data-urlencode", _) => {
                let (name, content) = match (value.split_once('='), value.split_once('@')) {
                    (None, Some((name, file))) => (name, call.read(file).await?),
                    (pair, _) => pair
                        .or(Some(("", value)))
                        .map(|(name, content)| (name, encode(content).into()))
                        .unwrap_or_default(),
                };
                format!("{name}{}{}", if name.is_empty() { "" } else { "=" }, percent_encode(&content)).into()
            }
            ("F", _) => {
                let (name, content) = value.split_once('=').ok_or("a form field needs a name and a value")?;
                let (content, kind) =
                    content.split_once(";type=").unwrap_or((content, "application/octet-stream"));
                let file = content
                    .strip_prefix('@')
                    .map(|file| format!("; filename=\"{}\"\r\nContent-Type: {kind}", files::base_name(file)));
                let head = format!(
                    "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{}\r\n\r\n",
                    file.unwrap_or_default()
                );
                let content = if let Some(file) = content.strip_prefix(['@', '<']) {
                    call.read(file).await?
                } else {
                    encode(content).into()
                };
                [head.as_bytes(), &content, b"\r\n"].concat()
            }
            _ => continue,
        });
    }
    Ok(match options.last_of(&["F", "json", "T"]) {
        _ if pieces.is_empty() => None,
        Some("F") => Some((
            [pieces.concat(), format!("--{boundary}--\r\n").into()].concat(),
            format!("multipart/form-data; boundary={boundary}"),
        )),
        Some(key) => Some((pieces.concat(), if key == "json" { "application/json" } else { "" }.into())),
        None => Some((pieces.join(&b'&'), "application/x-www-form-urlencoded".into())),
    })
}

async fn request(call: &Call<'_>, options: &Options, url: &str) -> Outcome<Request> {
    let mut url = if url.contains("://") { url.into() } else { format!("http://{url}") };
    if !options.has("g") && url[origin(&url).len()..].replace("[]", "").contains(['[', '{']) {
        return Err(
            "URL ranges and lists are not supported in this sandbox; -g sends brackets as they are".into()
        );
    }
    if options.value("b").is_some_and(|cookies| !cookies.contains('=')) {
        return Err("cookie files are not supported in this sandbox".into());
    }
    let path = without_query(&url).to_owned();
    if let Some(file) =
        options.value("T").filter(|file| *file != "-" && (path.ends_with('/') || path == origin(&url)))
    {
        let name = percent_encode(&encode(files::base_name(file))).replace('+', "%20");
        url = format!("{}{}", files::join(&path, &name), &url[path.len()..]);
    }
    let mut body = body(call, options).await?;
    if let Some((query, _)) = body.take_if(|_| options.has("G")) {
        url = format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, decode(&query));
    }
    let credentials = options.value("u").map(|user| format!("Basic {}", BASE64_STANDARD.encode(user)));
    let defaults = [
        ("Authorization", credentials.as_deref()),
        ("User-Agent", options.value("A").or(Some("curl/8.0 (skillcell)"))),
        ("Accept", Some(if options.has("json") { "application/json" } else { "*/*" })),
        ("Accept-Encoding", options.has("compressed").then_some("gzip")),
        ("Referer", options.value("e")),
        ("Cookie", options.value("b")),
        ("Content-Type", body.as_ref().map(|(_, kind)| kind.as_str())),
    ];
    let given: Vec<(&str, &str)> = options.values("H").filter_map(|line| line.split_once(':')).collect();
    let defaults = defaults
        .into_iter()
        .filter(|(name, _)| given.iter().all(|(other, _)| !other.eq_ignore_ascii_case(name)));
    let headers = defaults
        .filter_map(|(name, value)| Some((name, value?)))
        .chain(given.iter().copied())
        .filter(|(_, value)| !value.trim().is_empty());
    let usual = if options.has("I") {
        "HEAD"
    } else if options.has("T") {
        "PUT"
    } else if body.is_some() {
        "POST"
    } else {
        "GET"
    };
    Ok(Request {
        method: options.value("X").unwrap_or(usual).into(),
        url,
        headers: headers.map(|(name, value)| (name.into(), encode(value.trim()).into())).collect(),
        body: body.map(|(bytes, _)| bytes).unwrap_or_default(),
        timeout_ms: options
            .number::<f64>("idle-time")?
            .filter(|seconds| *seconds > 0.0)
            .map(|seconds| (seconds * 1000.0) as u64),
    })
}

/// What `-w` can report, filled in as a transfer goes.
#[derive(Default)]
struct Transfer {
    status: u16,
    url: String,
    content_type: String,
    size: usize,
    redirects: usize,
    /// When `--max-time` is up for the present attempt.
    deadline: Option<Instant>,
}

/// A transfer's failure, with curl's exit code for it.
struct Failure(i32, String);

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        match error {
            HttpError::Timeout => Self(28, "Operation timed out".into()),
            HttpError::Denied(reason) | HttpError::Failed(reason) => Self(7, reason),
        }
    }
}

impl Transfer {
    async fn in_time<T>(&self, step: impl Future<Output = Result<T, HttpError>>) -> Result<T, HttpError> {
        let is_late = self.deadline.is_some_and(tasks::passed);
        let done = if is_late { None } else { tasks::before(self.deadline, step).await };
        done.unwrap_or(Err(HttpError::Timeout))
    }

    /// Sends the request and follows redirects. `heads` receives the header block of each reply.
    async fn send(
        &mut self,
        mut request: Request,
        options: &Options,
        heads: &mut Vec<u8>,
    ) -> Result<(Head, Exchange), Failure> {
        self.deadline =
            options.number("m").ok().flatten().filter(|seconds| *seconds > 0.0).map(tasks::deadline);
        loop {
            self.url.clone_from(&request.url);
            let (response, body) = self.in_time(Exchange::send(&request)).await?;
            (self.status, self.content_type) =
                (response.status, header(&response, "content-type").unwrap_or_default());
            heads.extend(format!("HTTP/1.1 {} {}\r\n", response.status, response.reason).bytes());
            response
                .headers
                .iter()
                .for_each(|(name, value)| heads.extend([name.as_bytes(), b": ", value, b"\r\n"].concat()));
            heads.extend(b"\r\n");
            let Some(location) =
                header(&response, "location").filter(|_| options.has("L") && response.status / 100 == 3)
            else {
                return Ok((response, body));
            };
            self.redirects += 1;
            if self.redirects > options.number("max-redirs").ok().flatten().unwrap_or(MAX_REDIRECTS) {
                return Err(Failure(47, "Maximum redirects followed".into()));
            }
            request.url = resolve(&self.url, &location);
            if origin(&request.url) != origin(&self.url) {
                request
                    .headers
                    .retain(|(name, _)| !matches!(name.to_lowercase().as_str(), "authorization" | "cookie"));
            }
            if response.status <= 303 && request.method == "POST" {
                request.body.clear();
                request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
                request.method = options.value("X").unwrap_or("GET").into();
            }
        }
    }

    async fn run(
        &mut self,
        call: &mut Call<'_>,
        options: &Options,
        url: &str,
        target: &str,
    ) -> Outcome<Result<(), Failure>> {
        let (request, mut heads) = (request(call, options, url).await?, Vec::new());
        let mut reply = self.send(request.clone(), options, &mut heads).await;
        for attempt in 0..options.number("retry")?.unwrap_or(0) {
            let transient = reply.as_ref().map_or_else(
                |failure| failure.0 == 28,
                |(response, _)| matches!(response.status, 408 | 429 | 500 | 502..=504),
            );
            if transient {
                tasks::sleep(options.number("retry-delay")?.unwrap_or(2_f64.powi(attempt))).await;
                reply = self.send(request.clone(), options, &mut heads).await;
            }
        }
        let (response, body) = match reply {
            Ok(reply) => reply,
            Err(failure) => return Ok(Err(failure)),
        };
        options.value("D").map_or(Ok(()), |name| call.save(name, &heads))?;
        let failing = options.last_of(&["f", "fail-with-body"]).filter(|_| response.status >= 400);
        let verdict = failing.map_or(Ok(()), |_| {
            Err(Failure(22, format!("The requested URL returned error: {}", response.status)))
        });
        if failing == Some("f") {
            return Ok(verdict);
        }
        if options.has("create-dirs") {
            std::fs::create_dir_all(files::folder_name(&call.shell.path(target)))?;
        }
        call.flush().await?;
        let output =
            call.shell.open(if target == "-" { "/dev/stdout" } else { target }, ">").about(target)?;
        output.write(if options.has("i") || options.has("I") { &heads } else { &[] })?;
        let mut compressed = (options.has("compressed")
            && header(&response, "content-encoding").as_deref() == Some("gzip"))
        .then(Vec::new);
        loop {
            let bytes = match self.in_time(body.read()).await {
                Ok(bytes) if bytes.is_empty() => break,
                Ok(bytes) => bytes,
                Err(HttpError::Failed(reason)) => return Ok(Err(Failure(18, reason))),
                Err(error) => return Ok(Err(error.into())),
            };
            self.size += bytes.len();
            match &mut compressed {
                Some(all) => all.extend(bytes),
                None => output.write(&bytes)?,
            }
            output.room().await;
        }
        compressed.filter(|all| !all.is_empty()).map_or(Ok(()), |all| output.write(&decompress(&all)?))?;
        Ok(verdict)
    }

    fn report(&self, format: &str, started: Instant) -> Result<String, String> {
        let format = decode(&unescape(format, Escapes::Format).0);
        let mut pieces = format.split("%{");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.try_fold(first, |text, piece| {
            let (name, after) = piece.split_once('}').unwrap_or((piece, ""));
            let value = match name {
                "http_code" | "response_code" => format!("{:03}", self.status),
                "url_effective" => self.url.clone(),
                "content_type" => self.content_type.clone(),
                "size_download" => self.size.to_string(),
                "num_redirects" => self.redirects.to_string(),
                "time_total" => format!("{:.6}", started.elapsed().as_secs_f64()),
                _ => return Err(format!("--write-out variable '{name}' is not supported in this sandbox")),
            };
            Ok(text + &value + after)
        })
    }
}

async fn fetch(call: &mut Call<'_>, options: &Options) -> Outcome {
    let urls: Vec<&str> = options.values("url").chain(options.operands.iter().map(String::as_str)).collect();
    options.number::<f64>("m")?;
    let mut targets = options.values("o");
    for url in Some(urls).filter(|urls| !urls.is_empty()).ok_or("no URL specified")? {
        let target = targets.next().unwrap_or(if options.has("O") {
            files::base_name(without_query(url))
        } else {
            "-"
        });
        let (mut transfer, started) = (Transfer::default(), Instant::now());
        call.status = match transfer.run(call, options, url, target).await? {
            Ok(()) => 0,
            Err(Failure(code, _)) if options.has("s") && !options.has("S") => code,
            Err(Failure(code, reason)) => (call.note(&format!("({code}) {reason}")), code).1,
        };
        call.print(&transfer.report(options.value("w").unwrap_or_default(), started)?);
    }
    Ok(())
}

pub(super) async fn curl(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options(OPTIONS)?;
    fetch(call, &options).await
}

pub(super) async fn wget(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let mut options = call.options(
        "q|quiet O|output-document: header: T|timeout: U|user-agent: post-data: t|tries: show-progress",
    )?;
    let as_curl =
        [("q", "s"), ("O", "o"), ("header", "H"), ("T", "idle-time"), ("U", "A"), ("post-data", "data-raw")];
    let given = options
        .given
        .into_iter()
        .filter_map(|(key, value)| Some((as_curl.iter().find(|pair| pair.0 == key)?.1, value)));
    options.given = given.chain(["L", "f", "O", "g"].map(|key| (key, String::new()))).collect();
    fetch(call, &options).await?;
    call.status = match call.status {
        0 => 0,
        22 => 8,
        _ => 4,
    };
    Ok(())
}
