#!/usr/bin/env bash
# Writes small HDR videos, and beside each what FFmpeg's filters make of it. It needs an ffmpeg with zscale, such as Debian's.
set -euo pipefail
cd "$(dirname "$0")"

chain=zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0:peak=10,zscale=t=bt709

# Its arguments: the file, the picture, the pixel format, the transfer curve, the primaries, the range and the codec.
make() {
    local coded=format=gbrp16le,scale=out_color_matrix=bt2020:out_range=$6:flags=accurate_rnd+full_chroma_int,format=$3
    ffmpeg -v error -y -f lavfi -i "$2" -vf "$coded" -frames:v 1 -color_trc "$4" -color_primaries "$5" \
        -colorspace bt2020nc -color_range "$6" -chroma_sample_location left "${@:7}" "$1"
    ffmpeg -v error -y -i "$1" -vf "$chain,format=gbrp" -pred mixed "${1%.*}.png"
}

every_color=haldclutsrc=level=3
slopes="color=s=46x30,format=gbrp,geq=r='60+3*X':g='50+5*Y':b='190-2*X-Y'"
hevc=(-c:v libx265 -x265-params log-level=none:info=0:qp=8)
make hlg_colors.mkv $every_color yuv444p10le arib-std-b67 bt2020 tv -c:v ffv1
make pq_colors.mkv $every_color yuv444p12le smpte2084 bt2020 tv -c:v ffv1
make pq_p3_full_range.mkv $every_color yuv444p10le smpte2084 smpte432 pc -c:v ffv1
make hlg.mov "$slopes" yuv420p10le arib-std-b67 bt2020 tv "${hevc[@]}"
make hlg_8_bits.mp4 "$slopes" yuv422p arib-std-b67 bt2020 tv -c:v libx264 -qp 4
make pq.webm "$slopes" yuv420p10le smpte2084 bt2020 tv -c:v libvpx-vp9 -lossless 1
