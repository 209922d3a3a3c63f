# Timed steps, and a scratch folder that goes when the script ends.

scratch=$(mktemp -d)

end_step() { [[ -z ${title:-} ]] || printf '== %s: %d s, and %d s in all\n' "$title" $((SECONDS - began)) $SECONDS; }
step() {
    end_step
    title=$1 began=$SECONDS
    printf '\n== %s\n' "$title"
}
trap 'end_step; rm -rf "$scratch"' EXIT
