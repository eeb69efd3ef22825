//! `skillcell check`.

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) async fn main(_: Args) -> crate::Result<u8> {
    Ok(0)
}
