//! Packages that drive a web browser. Installing one gives a script no browser.

use crate::error::{Problem, Remedy};
use crate::policy::Settings;

/// On PyPI or npm.
const DRIVERS: [&str; 12] = [
    "@playwright/test",
    "chrome-launcher",
    "cypress",
    "patchright",
    "playwright",
    "playwright-core",
    "puppeteer",
    "puppeteer-core",
    "pyppeteer",
    "selenium",
    "selenium-webdriver",
    "webdriverio",
];

/// What stands in the way, if one of these packages is such a driver.
pub(in crate::run) fn obstacle<'a>(
    packages: impl IntoIterator<Item = &'a str>,
    settings: &Settings,
) -> Option<Problem> {
    let driver = packages.into_iter().find(|package| DRIVERS.contains(package))?;
    Some(match settings.native {
        Some(true) => format!(
            "{driver} needs a browser, and skillcell installs none; install one on the host, and have the script start \
             it by its path. The policy must let it read its own files, such as /etc/chromium.d"
        )
        .into(),
        _ => Problem::new(format!("{driver} drives a browser, which cannot run in WebAssembly and must be installed on the host"), Remedy::Native),
    })
}
