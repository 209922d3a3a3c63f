# For python/dev and python/build-wheel: folders that are made on first use and then kept.

home=${TCH_VIDEO_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/tch-video}
conda=$(command -v micromamba mamba conda | head -n 1) || true

fail() { echo "$0: $*" >&2; exit 1; }

# A folder is named after the files that describe it, so that a change in them makes a new one.
checksum() { cat "$@" | cksum | cut -d' ' -f1; }

# once FOLDER COMMAND...: runs the command that makes the folder, unless an earlier run finished it.
once() {
    local folder=$1
    shift
    [[ -e $folder/ready ]] && return
    mkdir -p "$home"
    (
        if command -v flock >/dev/null; then flock 9; fi
        [[ -e $folder/ready ]] && exit
        echo "making $folder (once)" >&2
        rm -rf "$folder"
        "$@" >&2 </dev/null
        touch "$folder/ready"
    ) 9>"$folder.lock"
}

# create_environment FILE FOLDER
create_environment() {
    case ${conda##*/} in
    micromamba) "$conda" create -q -y -p "$2" -f "$1" ;;
    mamba | conda) CONDA_ALWAYS_YES=true "$conda" env create -q -p "$2" -f "$1" ;;
    *) fail "$1 needs micromamba, mamba or conda" ;;
    esac
}
