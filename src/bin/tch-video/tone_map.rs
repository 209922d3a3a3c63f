//! The arguments with which `clip` and `prepare` treat HDR.

#[derive(clap::Args)]
pub struct ToneMap {
    /// Turn HDR (HLG and PQ) into BT.709, which is the default
    #[arg(long, overrides_with = "no_tone_map")]
    tone_map: bool,
    /// Leave HDR as it is stored
    #[arg(long)]
    no_tone_map: bool,
}

impl ToneMap {
    /// `None` if neither is given.
    pub fn choice(&self) -> Option<bool> {
        (self.tone_map || self.no_tone_map).then_some(self.tone_map)
    }
}
