# jq's standard library, on top of jaq's core and the `_native` function.
# A definition may use only those above it. A later one replaces an earlier one of jaq's.

def _native($name): _native($name; 0);
def null: [][0];
def type: _native("type");
def length: _native("length");
def has($key): _native("has"; $key);
def contains($part): _native("contains"; $part);
def in($whole): . as $key | $whole | has($key);
def inside($whole): . as $part | $whole | contains($part);
def tojson: _native("tojson");
def fromjson: _native("fromjson");
def tonumber: if type == "number" then . else _native("tonumber") end;
def env: $ENV;
def input_filename: _native("input_filename");
def input_line_number: _native("input_line_number");
def builtins: _native("builtins");
def input: first(inputs, error("No more inputs"));
def stderr: _native("stderr"; tostring);
def debug: _native("stderr"; "\(["DEBUG:", .])\n");
def debug(message): (message | debug | empty), .;
def halt: 0 | _halt;
def halt_error($code): _native("stderr"; if type == "string" then . else "\(.)\n" end) | $code | _halt;
def halt_error: halt_error(5);

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(. >= []);
def scalars: select(. < []);

# The functions of math.rs go here.
def abs: if type == "number" and . < 0 then -. else . end;
def infinite: 1e1000;
def nan: -1 | sqrt;
def isinfinite: . == infinite or . == -infinite;
def isnan: type == "number" and . < -infinite;
def isfinite: type == "number" and (isinfinite | not);
def isnormal: isfinite and fabs >= 2.2250738585072014e-308;
def finites: select(isfinite);
def normals: select(isnormal);
def fma($a; $b; $c): $a * $b + $c;
def frexp: if . == 0 then [0, 0] else [significand / 2, logb + 1] end;
def modf: [. - trunc, trunc];

def add(items): reduce items as $item (null; . + $item);
def add: _native("add");
def sort: _native("sort"; .);
def sort_by(key): _native("sort"; map([key]));
def group_by(key): _native("group"; map([key]));
def unique_by(key): group_by(key) | map(.[0]);
def unique: unique_by(.);
def min_by(key): _native("min"; map([key]));
def max_by(key): _native("max"; map([key]));
def min: _native("min"; .);
def max: _native("max"; .);
def keys: keys_unsorted | sort;
def explode: _native("explode");
def implode: _native("implode");
def reverse: if type == "string" then explode | reverse | implode else [.[length - 1 - range(length)]] end;
def flatten($depth): if $depth < 0 then error("flatten depth must not be negative") end | [.[] | if type == "array" and $depth > 0 then flatten($depth - 1)[] else . end];
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def leaf_paths: paths(scalars | true);
def delpaths($paths): _native("delete"; $paths);
def del(target): delpaths([path(target)]);
def pick(targets): . as $whole | reduce path(targets) as $path (null; setpath($path; $whole | getpath($path)));
def walk(change): def visit: (if type == "object" then map_values(visit) elif type == "array" then map(visit) else . end) | change; visit;
def nth($index; items): if $index < 0 then error("nth doesn't support negative indices") else first(skip($index; items)) end;
def from_entries:
  reduce .[] as $entry ({};
    ($entry | first(.key, .k, .name, .Name, .K, .Key | values) // null | tostring) as $key
    | .[$key] = ($entry | if has("value") then .value else .v // .Value end));
def with_entries(change): to_entries | map(change) | from_entries;
def IN(candidates): . as $value | any(candidates; . == $value);
def IN(source; candidates): any(source; IN(candidates));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; key): map([., $index[key]]);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;
def bsearch($wanted):
  . as $items
  | [0, length] | until(.[0] >= .[1]; (add / 2 | floor) as $middle | if $items[$middle] < $wanted then .[0] = $middle + 1 else .[1] = $middle end)
  | .[0] | if . < ($items | length) and $items[.] == $wanted then . else -1 - . end;
def tostream:
  def events($path):
    if . >= [] and length > 0 then (keys_unsorted[] as $key | .[$key] | events($path + [$key])), [$path + keys_unsorted[-1:]]
    else [$path, .] end;
  events([]);
def fromstream(events):
  foreach events as $event ({};
    (if .done then {} end)
    | if ($event | length) == 2 then setpath(["value"] + $event[0]; $event[1]) | .done = ($event[0] == [])
      else .done = ($event[0] | length == 1) end;
    select(.done) | .value);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];
def indices($part):
  if . == null then null
  else (if type == "array" and ($part | type) != "array" then [$part] else $part end) as $part
    | ($part | length) as $size
    | [range(length) as $at | select($size > 0 and .[$at:$at + $size] == $part) | $at]
  end;
def index($part): indices($part) | .[0];
def rindex($part): indices($part) | .[-1];

def utf8bytelength: _native("bytes");
def ascii_downcase: _native("lower");
def ascii_upcase: _native("upper");
def startswith($start): _native("startswith"; $start);
def endswith($end): _native("endswith"; $end);
def ltrimstr($start): if (try startswith($start) catch false) then .[$start | length:] else . end;
def rtrimstr($end): if (try endswith($end) catch false) then .[:length - ($end | length)] else . end;
def join($separator): map(if . == null then "" elif . < [] then tostring else . end) | _native("join"; $separator);
def split($separator): if type == "string" then . / $separator else error("split input must be a string") end;
def match($pattern; $flags): _native("match"; [$pattern, $flags])[];
def match($pattern): if ($pattern | type) == "array" then match($pattern[0]; $pattern[1]) else match($pattern; "") end;
def test($pattern; $flags): _native("test"; [$pattern, $flags]);
def test($pattern): if ($pattern | type) == "array" then test($pattern[0]; $pattern[1]) else test($pattern; "") end;
def _named: [.captures[] | select(.name) | {(.name): .string}] | add // {};
def capture($pattern; $flags): match($pattern; $flags) | _named;
def capture($pattern): match($pattern) | _named;
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; "");
def splits($pattern; $flags):
  [0, (match($pattern; "g" + $flags) | .offset, .offset + .length), null] as $cuts
  | range(0; $cuts | length; 2) as $at | .[$cuts[$at]:$cuts[$at + 1]];
def splits($pattern): splits($pattern; "");
def split($pattern; $flags): [splits($pattern; $flags)];
def sub($pattern; replacement; $flags):
  . as $text
  | reduce match($pattern; $flags) as $found (["", 0];
      [.[0] + $text[.[1]:$found.offset] + ($found | _named | replacement), $found.offset + $found.length])
  | .[0] + $text[.[1]:];
def sub($pattern; replacement): sub($pattern; replacement; "");
def gsub($pattern; replacement; $flags): sub($pattern; replacement; "g" + $flags);
def gsub($pattern; replacement): sub($pattern; replacement; "g");
def ltrim: _native("trim"; "left");
def rtrim: _native("trim"; "right");
def trim: ltrim | rtrim;

def _swap($old; $new): split($old) | join($new);
def _cell(quote): if type == "string" then quote elif . == null then "" elif . < [] then tostring else error("\(type) is not valid in a row") end;
def @text: tostring;
def @json: tojson;
def @base64: tostring | _native("base64");
def @base64d: tostring | _native("base64d");
def @uri: tostring | _native("uri");
def @html: tostring | _swap("&"; "&amp;") | _swap("<"; "&lt;") | _swap(">"; "&gt;") | _swap("'"; "&apos;") | _swap("\""; "&quot;");
def @csv: map(_cell("\"" + _swap("\""; "\"\"") + "\"")) | join(",");
def @tsv: map(_cell(_swap("\\"; "\\\\") | _swap("\t"; "\\t") | _swap("\n"; "\\n") | _swap("\r"; "\\r"))) | join("\t");
def @sh: [if type == "array" then .[] else . end | if . == null then "null" else _cell("'" + _swap("'"; "'\\''") + "'") end] | join(" ");
def format($name):
  if $name == "text" then @text elif $name == "json" then @json elif $name == "csv" then @csv elif $name == "tsv" then @tsv
  elif $name == "html" then @html elif $name == "uri" then @uri elif $name == "sh" then @sh
  elif $name == "base64" then @base64 elif $name == "base64d" then @base64d else error("\($name) is not a valid format") end;

def now: _native("now");
def mktime: _native("mktime");
def strftime($format): (arrays |= mktime) | _native("strftime"; [$format, "UTC"]);
def strflocaltime($format): (arrays |= mktime) | _native("strftime"; [$format, $ENV.TZ]);
def _broken_down($zone):
  (. - floor) as $fraction | _native("strftime"; ["%Y %m %d %H %M %S %w %j", $zone])
  | split(" ") | map(tonumber) | .[1, 7] -= 1 | .[5] += $fraction;
def gmtime: _broken_down("UTC");
def localtime: _broken_down($ENV.TZ);
def strptime($format): _native("strptime"; $format) | gmtime;
def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdate: _native("strptime"; "%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;
