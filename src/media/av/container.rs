//! The containers that are read, and how a file's is recognised.

use std::ffi::CStr;
use std::ptr;

use ffmpeg_next::ffi;

use super::io::Input;
use super::{Media, jpeg, text};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Storage;

/// Formats that hold their own video. Playlists and scripts, which name other files, are left out.
const VIDEO_FORMATS: &CStr = c"mov,matroska,avi,mpegts,mpeg,flv,live_flv,ogg,asf,gif,apng,mxf,nut,rm,dv,ivf,wtv,\
    dhav,yuv4mpegpipe,h264,hevc,vvc,h263,m4v,mpegvideo,vc1,obu,av1,mjpeg";
/// Those that hold their own audio.
const AUDIO_FORMATS: &CStr = c"mov,matroska,avi,mpegts,mpeg,flv,live_flv,ogg,asf,mxf,nut,rm,dv,wtv,dhav,\
    wav,w64,mp3,flac,aac,ac3,eac3,aiff,au,caf,amr";

/// FFmpeg's names of the formats that this kind of stream is read from, with commas between.
pub(super) fn formats_of(media: Media) -> &'static CStr {
    match media {
        Media::Video => VIDEO_FORMATS,
        Media::Audio => AUDIO_FORMATS,
    }
}

/// Containers, as far as they need different handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    /// MP4 or MOV whose header lists every packet.
    Mp4,
    FragmentedMp4,
    Matroska,
    Avi,
    TransportStream,
    ProgramStream,
    Flv,
    /// A bare codec stream without timestamps.
    Raw,
    Other,
}

impl Container {
    pub fn seeks_by_offset(self) -> bool {
        matches!(self, Self::TransportStream | Self::ProgramStream | Self::Flv | Self::Raw)
    }

    /// Whether the header describes the streams, and each packet is a whole frame.
    /// FFmpeg decodes the start of the others while it opens them.
    pub fn describes_itself(self) -> bool {
        matches!(self, Self::Mp4 | Self::FragmentedMp4 | Self::Matroska | Self::Avi)
    }
}

/// Goes by the contents alone: names lie. It does not tell a fragmented MP4 from a plain one.
pub(super) fn recognise(
    storage: &dyn Storage,
    input: &mut Input,
    media: Media,
) -> Result<(*const ffi::AVInputFormat, Container)> {
    let (content, holder) = match media {
        Media::Video => ("a video", "a video container"),
        Media::Audio => ("audio", "an audio container"),
    };
    let mut start = [0; 12];
    if storage.read_fully(0, &mut start)? == 0 {
        return Err(Error::data("the file is empty"));
    }
    // SAFETY: the name is a terminated string.
    let named = |name: &CStr| unsafe { ffi::av_find_input_format(name.as_ptr()) };
    let mut format = ptr::null();
    if &start[4..8] == b"ftyp" {
        format = named(c"mov");
    } else if start.starts_with(&[0xff, 0xd8, 0xff]) {
        format = named(if jpeg::is_stream(storage)? { c"mjpeg" } else { c"jpeg_pipe" });
    } else {
        // SAFETY: the input is live.
        unsafe { ffi::av_probe_input_buffer2(input.context(), &mut format, c"".as_ptr(), ptr::null_mut(), 0, 0) };
    }
    input.status()?;
    // SAFETY: the formats and their names are static.
    let name = unsafe { format.as_ref().map(|format| text(format.name)).unwrap_or_default() };
    let container = match name.split(',').next().unwrap_or_default() {
        "" if start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            return Err(Error::data(format!("this is text, not {content}")));
        }
        "" => return Err(Error::data(format!("this is not {content} in any known format"))),
        name if name.ends_with("_pipe") => {
            let kind = name.trim_end_matches("_pipe");
            return Err(Error::new(ErrorKind::Unsupported, format!("this holds {kind} images, not {content}")));
        }
        name if !formats_of(media).to_string_lossy().split(',').any(|allowed| allowed == name) => {
            let message = format!("this is a `{name}` file, not {holder}; playlists and scripts are refused");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        "mov" => Container::Mp4,
        "matroska" => Container::Matroska,
        "avi" => Container::Avi,
        "mpegts" => Container::TransportStream,
        "mpeg" => Container::ProgramStream,
        "flv" | "live_flv" => Container::Flv,
        "h264" | "hevc" | "vvc" | "h263" | "m4v" | "mpegvideo" | "vc1" | "mjpeg" | "obu" | "av1" => Container::Raw,
        _ => Container::Other,
    };
    Ok((format, container))
}
