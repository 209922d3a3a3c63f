// Moves one of the guide's doc tests into a temporary folder that holds `videos`.
{
    let folder = tempfile::tempdir()?;
    let made = std::process::Command::new("docs/guide/make-videos").arg(folder.path().join("videos")).status()?;
    assert!(made.success(), "docs/guide/make-videos failed");
    std::env::set_current_dir(&folder)?;
    folder
}
