# Usage: nvcc-launcher.sh HOST_COMPILER NVCC_COMMAND...
# nvcc takes seconds over an empty slot, and a reduced build has hundreds. The host compiler takes milliseconds.
host_compiler=$1
shift

option=
for argument; do
    case $option in
        -c) source=$argument ;;
        -o) object=$argument ;;
        -MF) depfile=$argument ;;
    esac
    option=$argument
done

if [ -f "$source" ] && [ ! -s "$source" ]; then
    exec "$host_compiler" -x c++ -c "$source" -o "$object" -nostdinc -MD -MF "${depfile:-$object.d}"
fi
exec "$@"
