//! Loads the example skills, prints their catalog, and runs one script in the sandbox.

use skillcell::{Policy, Runtime};
use std::time::Duration;

#[tokio::main(flavor = "current_thread")]
async fn main() -> skillcell::Result<()> {
    let runtime = Runtime::new()?;
    let catalog = runtime.load(["./skills"]).await?;
    println!("{}", catalog.prompt());

    let report = catalog
        .get("unit-converter")?
        .script("scripts/convert.py")?
        .args(["26.2", "mi", "km"])
        .policy(Policy::default().timeout(Duration::from_secs(5)))
        .run()
        .await?;
    println!("{}: {}", report.outcome, report.stdout.text());
    Ok(())
}
