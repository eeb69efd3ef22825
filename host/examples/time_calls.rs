//! For each line on standard input, runs a script that many times and prints the median time in
//! milliseconds. `bench/python_package.py` compares the Python package with this.
//!
//!     time_calls SKILL_FOLDER SCRIPT

use skillcell::Runtime;
use std::time::Instant;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, script] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: time_calls SKILL_FOLDER SCRIPT".into());
    };
    let skill = Runtime::new()?.load_skill(folder).await?;
    for line in std::io::stdin().lines() {
        let mut times = Vec::new();
        for _ in 0..line?.parse()? {
            let started = Instant::now();
            let report = skill.script(script)?.run().await?;
            times.push(started.elapsed());
            assert!(report.success(), "{report:?}");
        }
        times.sort();
        println!("{}", times[times.len() / 2].as_secs_f64() * 1000.0);
    }
    Ok(())
}
