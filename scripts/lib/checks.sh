# shellcheck shell=bash
# The parts of scripts/lint. Each check takes files, prints what is wrong and then returns non-zero.

# A folder under runner/ includes only itself and those before it.
runner_folders=(model system config channel worker redis store sql pool deploy intake client monitor admin
  http host cli)
# What jobdock-worker is made of. It links no Poco, so that a plugin may bring any version of it. Only the
# log's file may, as the worker leaves it out.
worker_folders=(model system channel worker)

# Writes a file of a plugin template as `jobdock plugin new` would, and prints its path. Each template gets a
# name of its own, so that they can be checked together, and as long as SendMail, by which they are laid out.
expand_template() {
  local name copy
  name=$(basename "${1%/*}" | tr -d _)plugin
  name=${name:0:8}
  copy=build/lint/${1//@name@/$name}
  mkdir -p "${copy%/*}"
  sed "s/@name@/$name/g; s/@Name@/${name^}/g" "$1" >"$copy"
  echo "$copy"
}

check_format() {
  clang-format --dry-run --Werror "$@"
}

check_types() {
  mypy --strict --no-error-summary --cache-dir build/lint/mypy "$@"
}

check_folder_order() {
  # shellcheck disable=SC2016 # The dollars are awk's.
  awk -v order="${runner_folders[*]}" -v worker=" ${worker_folders[*]} " '
    function refuse(reason) { print FILENAME ":" FNR ": " reason; failed = 1 }
    BEGIN { for (n = split(order, names); n > 0; n--) rank[names[n]] = n }
    FILENAME !~ /^runner\/.*\// { nextfile }
    FNR == 1 {
      split(FILENAME, path, "/")
      folder = path[2]
      in_worker = index(worker, " " folder " ") && FILENAME != "runner/system/log.cpp"
      if (!(folder in rank)) { refuse("add " folder " to runner_folders in scripts/lib/checks.sh"); nextfile }
    }
    /^ *# *include/ {
      split($0, parts, /["<\/]/)
      used = parts[2]
      if (used == "..") refuse("write the path from runner/, as in \"model/record.hpp\"")
      else if (used in rank && rank[used] > rank[folder]) refuse(folder "/ comes before " used "/, so may not include it")
      else if (in_worker && (used == "Poco" || (used in rank && !index(worker, " " used " "))))
        refuse(folder "/ is part of jobdock-worker, which may not use " used)
    }
    END { exit failed }' "$@"
}

# A script of the store runs with the prelude before it, and then any folder of its name, so that is how it is
# checked. Its lines are reported by their own numbers. The prelude and a folder's files define names for
# others, so there unused ones (211) are fine.
check_lua() {
  local scripts=runner/store/scripts file part before offset is_part report status=0
  for file in "$@"; do
    before=() is_part=0
    [[ $file != "$scripts"/* || $file == "$scripts/prelude.lua" ]] || before=("$scripts/prelude.lua")
    [[ ! -d ${file%.lua} ]] || before+=("${file%.lua}"/*.lua)
    if [[ $file == "$scripts"/*/* && -f ${file%/*}.lua ]]; then
      for part in "${file%/*}"/*.lua; do [[ ! $part < $file ]] || before+=("$part"); done
    fi
    [[ $file != "$scripts"/*/* && $file != "$scripts/prelude.lua" ]] || is_part=1
    offset=$(cat "${before[@]}" /dev/null | wc -l)
    # Redis reads flags from a first line such as "#!lua flags=allow-oom", which is not Lua.
    report=$(sed 's/^#!/--/' "${before[@]}" "$file" | luacheck --formatter plain --codes -) || (($? < 3)) || return
    awk -F: -v OFS=: -v file="$file" -v is_part="$is_part" -v offset="$offset" '
      !NF { next }
      $2 <= offset || (is_part && /\(W2[134]1\)/) { next }
      { $1 = file; $2 -= offset; print; failed = 1 }
      END { exit failed }' <<<"$report" || status=1
  done
  return "$status"
}

# Types cross files, so tsc checks the whole dashboard whichever of them are given.
check_web() {
  local folder=runner/dashboard status=0
  local tools=$folder/node_modules/.bin
  install_node_packages "$folder" || return
  "$tools/prettier" --check --log-level warn "$@" || status=1
  "$tools/eslint" --config "$folder/eslint.config.js" --max-warnings 0 --no-warn-ignored "$@" || status=1
  "$tools/tsc" --project "$folder" || status=1
  return "$status"
}
