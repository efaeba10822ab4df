//! The server's answers, over a real connection to a server that each test starts.

use std::f64::consts::{LN_2, PI};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use approx::assert_relative_eq;
use eigenflow::Spectrum;
use eigenflow::de::Task;
use eigenflow_explore::Explorer;
use serde_json::Value;

/// A running server, by its host and port.
struct Site(String);

impl Site {
    fn start() -> Self {
        let explorer = Explorer::bind(0).unwrap();
        let address = explorer.address();
        std::thread::spawn(move || explorer.serve());
        Self(address.trim_start_matches("http://").trim_end_matches('/').into())
    }

    fn port(&self) -> u16 {
        self.0.strip_prefix("127.0.0.1:").unwrap().parse().unwrap()
    }

    /// The status of the reply to `head`, and its body as it arrives.
    fn open(&self, head: &str) -> (u16, Box<dyn BufRead>) {
        let mut connection = TcpStream::connect(&self.0).unwrap();
        write!(connection, "{head}\r\nConnection: close\r\n\r\n").unwrap();
        let mut reader = BufReader::new(connection);
        let lines = reader.by_ref().lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let status = head[0].split(' ').nth(1).unwrap().parse().unwrap();
        if head.iter().any(|line| line == "Transfer-Encoding: chunked") {
            (status, Box::new(BufReader::new(chunked_transfer::Decoder::new(reader))))
        } else {
            (status, Box::new(reader))
        }
    }

    fn send(&self, head: &str) -> (u16, String) {
        let (status, body) = self.open(head);
        (status, std::io::read_to_string(body).unwrap())
    }

    fn head(&self, path: &str) -> String {
        format!("GET {path} HTTP/1.1\r\nHost: {}", self.0)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send(&self.head(path))
    }

    fn answer(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    fn simulation(&self, query: &str) -> impl Iterator<Item = Value> + use<> {
        let (status, body) = self.open(&self.head(&format!("/api/simulation?{query}")));
        assert_eq!(status, 200);
        let lines = body.lines().map(Result::unwrap).filter(|line| !line.is_empty());
        lines.map(|line| serde_json::from_str(&line).unwrap())
    }
}

/// The numbers under a heading of an answer's CSV, without its empty cells.
fn column(answer: &Value, name: &str) -> Vec<f64> {
    let mut lines = answer["csv"].as_str().unwrap().lines().map(|line| line.split(','));
    let index = lines.next().unwrap().position(|heading| heading == name).unwrap();
    let cells = lines.map(|mut cells| cells.nth(index).unwrap());
    cells.filter(|cell| !cell.is_empty()).map(|cell| cell.parse().unwrap()).collect()
}

fn cell(answer: &Value, row: usize, column: usize) -> f64 {
    answer["table"][row][column].as_str().unwrap().replace('−', "-").parse().unwrap()
}

#[test]
fn the_filters_are_their_formulas() {
    let answer = Site::start().answer("/api/filters?lambda=0.04&time=30&filter-alpha=2");
    let [eigenvalues, ridge, flow, difference] =
        ["eigenvalue", "ridge", "flow", "difference"].map(|name| column(&answer, name));
    assert!(eigenvalues.len() > 100);
    for (index, h) in eigenvalues.into_iter().enumerate() {
        assert_relative_eq!(ridge[index], h / (h + 0.04), max_relative = 1e-12);
        assert_relative_eq!(flow[index], -(-30.0 * h).exp_m1(), max_relative = 1e-12);
        assert_eq!(difference[index], flow[index] - ridge[index]);
    }
    assert_eq!(cell(&answer, 1, 1), 0.04);
    assert_relative_eq!(cell(&answer, 2, 1), LN_2 / 30.0, max_relative = 1e-3);
    // Σ 1/(1 + λk²) = (x coth x − 1)/2, with x = π/√λ.
    let x = PI / 0.2;
    assert_relative_eq!(cell(&answer, 1, 2), (x / x.tanh() - 1.0) / 2.0, max_relative = 1e-3);
    let flow_df: f64 = (1..1_000_000).map(|k| -(-30.0 / f64::from(k).powi(2)).exp_m1()).sum();
    assert_relative_eq!(cell(&answer, 2, 2), flow_df, max_relative = 1e-3);
    assert!(answer["notes"].to_string().contains("Flow's half-point is the lower"));
}

#[test]
fn without_a_time_the_half_points_are_matched_and_that_time_is_allowed() {
    let site = Site::start();
    for lambda in [1e-5, 0.003, 1.0] {
        let matched = site.answer(&format!("/api/filters?lambda={lambda}"));
        let time = matched["chosen"]["time"].as_str().unwrap();
        assert_relative_eq!(time.parse::<f64>().unwrap(), LN_2 / lambda, max_relative = 1e-5);
        let again = site.answer(&format!("/api/filters?lambda={lambda}&time={time}"));
        assert!(
            again["notes"]
                .to_string()
                .contains("match, and the filters still differ by up to 0.138")
        );
    }
}

#[test]
fn the_curves_are_the_solvers_own_and_a_pinned_one_follows_them() {
    let site = Site::start();
    let answer = site.answer("/api/curves?alpha=2&alpha-prime=3&noise=0.1");
    let task = Task::new(Spectrum::power_law(2.0, 3.0).unwrap(), 0.1).unwrap();
    let [ridge, flow, heuristic] =
        ["ridge_risk", "flow_risk", "heuristic"].map(|name| column(&answer, name));
    for (index, size) in column(&answer, "n").into_iter().enumerate() {
        assert_relative_eq!(
            ridge[index],
            task.best_ridge(size as usize).unwrap().risk.total(),
            max_relative = 1e-10
        );
        assert_relative_eq!(
            flow[index],
            task.best_flow(size as usize).unwrap().risk.total(),
            max_relative = 1e-10
        );
        assert_eq!(heuristic[index], task.heuristic(size as usize).unwrap());
    }

    let current = column(&site.answer("/api/curves"), "ridge_risk");
    let pinned = site.answer("/api/curves?pinned-alpha=2&pinned-alpha-prime=3&pinned-noise=0.1");
    assert_eq!(column(&pinned, "ridge_risk"), [current, ridge].concat());
    assert!(pinned["figure"].as_str().unwrap().contains("pinned: α = 2, α′ = 3, σ² = 0.1"));
    let other = site.answer("/api/curves?pinned-alpha=2&pinned-alpha-prime=4&pinned-noise=0.1");
    assert_eq!(column(&other, "alpha_prime").last(), Some(&4.0));
}

#[test]
fn slopes_stand_beside_their_predictions_and_the_notes_name_the_regime() {
    let site = Site::start();
    // The predicted slopes of ridge, flow and the heuristic, and ridge's measured one.
    for (query, predicted, measured, note) in [
        ("alpha-prime=2&noise=0", [-1.0, -1.0, -1.0], -1.0, "one slope"),
        ("alpha-prime=5&noise=0", [-3.0, -3.0, -4.0], -3.0, "flow saturates too"),
        ("alpha-prime=5&noise=0.01", [-0.75, -0.8, -0.8], -0.747, "Flow keeps"),
        ("alpha-prime=4&noise=0", [-3.0, -3.0, -3.0], -2.893, "logarithm"),
    ] {
        let answer = site.answer(&format!("/api/curves?alpha=1.5&{query}"));
        assert_eq!([1, 2, 3].map(|row| cell(&answer, row, 1)), predicted, "{query}");
        assert_eq!(cell(&answer, 1, 2), measured, "{query}");
        assert!(answer["notes"].to_string().contains(note), "{query}");
    }
    // In floating point 3.3 − 1 is not 2 × 1.15, and 4.4 − 1 is above 2 × 1.7.
    for query in ["alpha=1.15&alpha-prime=3.3", "alpha=1.7&alpha-prime=4.4"] {
        let notes = site.answer(&format!("/api/curves?{query}"))["notes"].to_string();
        assert!(notes.contains("logarithm") && !notes.contains("saturates"), "{query}");
    }
}

#[test]
fn every_corner_of_the_limits_has_a_figure() {
    let site = Site::start();
    let mut paths = Vec::new();
    for alpha in [1.1, 3.0] {
        for (lambda, time) in [(1e-5, 0.1), (1e-5, 1e5), (1.0, 0.1), (1.0, 1e5)] {
            paths.push(format!("/api/filters?filter-alpha={alpha}&lambda={lambda}&time={time}"));
        }
        for (prime, noise) in
            [1.1, 8.0].into_iter().flat_map(|prime| [0.0, 1e-4, 10.0].map(|noise| (prime, noise)))
        {
            paths.push(format!("/api/curves?alpha={alpha}&alpha-prime={prime}&noise={noise}"));
        }
    }
    for (path, width) in paths.into_iter().zip(["300", "720", "1200"].into_iter().cycle()) {
        let answer = site.answer(&format!("{path}&width={width}"));
        let figure = roxmltree::Document::parse(answer["figure"].as_str().unwrap()).unwrap();
        assert_eq!(figure.root_element().attribute("width"), Some(width));
        assert!((1..3).all(|row| cell(&answer, row, 2).is_finite()), "{path}");
        assert!(!answer.to_string().contains("NaN"), "{path}");
    }
}

#[test]
fn simulated_points_arrive_one_by_one_and_lie_near_the_theory() {
    let lines: Vec<Value> = Site::start().simulation("alpha=2&alpha-prime=2&noise=0.1").collect();
    assert_eq!(lines.len(), 6);
    for (done, line) in (1..).zip(&lines) {
        assert_eq!((&line["done"], &line["total"]), (&done.into(), &6.into()));
        assert_eq!(column(&line["answer"], "flow_monte_carlo").len(), done);
    }
    for name in ["ridge", "flow"] {
        let [theory, means, errors] = ["risk", "monte_carlo", "std_error"]
            .map(|part| column(&lines[5]["answer"], &format!("{name}_{part}")));
        for (index, size) in column(&lines[5]["answer"], "n").into_iter().take(6).enumerate() {
            // The deterministic equivalent is exact only as n grows, and errs by about 1/n.
            let allowed = 5.0 * errors[index] + 2.0 * theory[index] / size;
            assert!(
                errors[index] > 0.0 && (means[index] - theory[index]).abs() < allowed,
                "{name} at {size}"
            );
        }
    }
}

#[test]
fn an_abandoned_simulation_leaves_the_server_working() {
    let site = Site::start();
    let first = site.simulation("").next().unwrap();
    assert_eq!(site.simulation("").next().unwrap(), first);
    assert_eq!(site.get("/api/curves").0, 200);
}

#[test]
fn a_bad_setting_is_refused_with_its_cause() {
    let site = Site::start();
    for (path, cause) in [
        ("filters?lambda=0", "λ (lambda) must be a number from 1e-5 to 1, not \"0\""),
        ("filters?time=inf", "t (time) must be a number from 0.1 to 100000"),
        ("filters?lambda=0,1", "not \"0,1\""),
        ("filters?lambda=", "not \"\""),
        ("filters?lambda=0.1&lambda=0.2", "\"lambda\" is given twice"),
        ("filters?lamda=0.1", "no setting \"lamda\""),
        ("filters?width=1e9", "width) must be a number from 300 to 1200"),
        ("curves?alpha=1", "α (alpha) must be a number from 1.1 to 3"),
        ("curves?alpha-prime=NaN", "α′ (alpha-prime) must be"),
        ("curves?noise=-1", "must be 0 or a number from 0.0001 to 10"),
        ("curves?pinned-alpha=2", "a pinned curve needs"),
        ("curves?pinned-alpha=9", "α (pinned-alpha) must be"),
        ("simulation?alpha=%FF", "α (alpha) must be"),
    ] {
        let (status, body) = site.get(&format!("/api/{path}"));
        assert!(status == 400 && body.contains(cause), "{path}: {status} {body}");
    }
}

#[test]
fn only_its_own_host_and_page_are_answered() {
    let site = Site::start();
    let port = site.port();
    let status = |rest: &str| site.send(&format!("GET /api/alive HTTP/1.1{rest}")).0;
    assert_eq!(status(&format!("\r\nHost: localhost:{port}")), 200);
    assert_eq!(status(""), 403);
    for host in [
        format!("other.invalid:{port}"),
        format!("localhost.invalid:{port}"),
        format!("127.0.0.1:{}", port - 1),
        format!("127.0.0.1:{port}\r\nHost: other.invalid"),
        "127.0.0.1".into(),
    ] {
        assert_eq!(status(&format!("\r\nHost: {host}")), 403, "{host}");
    }
    let linked = |path| site.send(&format!("{}\r\nSec-Fetch-Site: cross-site", site.head(path))).0;
    assert_eq!((linked("/?alpha=2"), linked("/api/simulation")), (200, 403));
    assert_eq!(site.send(&site.head("/").replace("GET", "POST")).0, 405);
}

#[test]
fn no_path_reaches_a_file() {
    let site = Site::start();
    // Tests run in the crate's folder, where these files are.
    for path in ["/Cargo.toml", "/page/page.js", "/src/../Cargo.toml", "/%2e/Cargo.toml"] {
        assert_eq!(site.get(path).0, 404, "{path}");
    }
}

#[test]
fn the_page_recomputes_the_known_values() {
    let (status, page) = Site::start().get("/");
    assert_eq!((status, page.matches(r#"class="agrees""#).count()), (200, 5));
    for cells in ["<td>−3.000</td><td>−2.99969</td>", "<td>0.138</td><td>0.13792</td>"] {
        assert!(page.contains(cells), "{cells}");
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let port = Site::start().port();
    let message = Explorer::bind(port).err().unwrap().to_string();
    assert!(message.starts_with(&format!("cannot listen on port {port}: ")), "{message}");
}
