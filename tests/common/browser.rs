//! Drives a page in headless Chromium, through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Folder, PATIENCE};

/// Nothing here may use the network.
const FLAGS: &str = "--headless --remote-debugging-pipe --window-size=1600,1000 --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync";

pub struct Browser {
    chromium: Child,
    requests: ChildStdin,
    messages: Receiver<Value>,
    last_id: u64,
    session: Option<Value>,
    _profile: Folder,
}

impl Browser {
    /// Starts `chromium`, or the command in `CHROMIUM`, and loads the file.
    pub fn open(page: &Path) -> Self {
        let profile = Folder::new();
        let program = std::env::var("CHROMIUM").unwrap_or("chromium".into());
        // SAFETY: `geteuid` has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        // Chromium reads requests from descriptor 3, and answers on 4.
        let mut chromium = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh", &program])
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .env("TMPDIR", profile.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (requests, answers) = (chromium.stdin.take().unwrap(), chromium.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let mut texts = BufReader::new(answers).split(0).map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).ok()?).ok())
        });

        let mut browser = Self { chromium, requests, messages, last_id: 0, session: None, _profile: profile };
        let target =
            browser.request("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached =
            browser.request("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        browser.request("Runtime.enable", json!({}));
        browser.load(page);
        browser
    }

    /// Goes on to another file.
    pub fn load(&mut self, page: &Path) {
        self.eval("window.isOldPage = true");
        self.request("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        self.wait_until("!window.isOldPage && document.readyState === 'complete'");
    }

    /// Fails if the page has thrown an exception since the last request.
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If Chromium has gone, the lack of an answer says so.
        _ = self.requests.write_all(format!("{request}\0").as_bytes());
        loop {
            let mut message =
                self.messages.recv_timeout(PATIENCE).expect("Chromium answers (Debian: chromium)");
            assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// The value of a JavaScript expression.
    pub fn eval(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.request("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        let start = Instant::now();
        while self.eval(condition) != true {
            assert!(start.elapsed() < PATIENCE, "never true: {condition}");
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({})].map((found) => found.textContent)", json!(selector));
        serde_json::from_value(self.eval(&script)).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).into_iter().next().unwrap_or_else(|| panic!("nothing matches {selector}"))
    }

    pub fn click(&mut self, selector: &str) {
        let click = "new MouseEvent('click', { bubbles: true })";
        self.eval(&format!("document.querySelector({}).dispatchEvent({click})", json!(selector)));
    }

    /// On a page of `--emit html`, types `input` and runs the program. Gives its output and its status line.
    pub fn run_program(&mut self, input: &str) -> (String, String) {
        self.eval("document.querySelector('#input').focus(); document.querySelector('#input').value = ''");
        self.request("Input.insertText", json!({ "text": input }));
        self.click("#run");
        self.wait_until("document.querySelector('#stop').disabled");
        (self.text("#output"), self.text("#status"))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory, and the group is the one that we started.
        unsafe { libc::kill(-(self.chromium.id() as i32), libc::SIGKILL) };
        _ = self.chromium.wait();
    }
}
