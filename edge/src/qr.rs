//! A link as a QR code.

use anyhow::Result;
use qrcode::QrCode;
use qrcode::render::{svg, unicode::Dense1x2};

pub fn svg(link: &str) -> Result<String> {
    Ok(QrCode::new(link)?.render::<svg::Color>().build())
}

/// Black on white, whatever the terminal's own colours are.
pub fn for_a_terminal(link: &str) -> Result<String> {
    let code = QrCode::new(link)?.render::<Dense1x2>().build();
    Ok(code.lines().map(|line| format!("\x1b[30;107m{line}\x1b[0m")).collect::<Vec<_>>().join("\n"))
}
