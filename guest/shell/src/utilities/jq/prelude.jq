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

def floor: _native("math"; "floor");
def ceil: _native("math"; "ceil");
def round: _native("math"; "round");
def trunc: _native("math"; "trunc");
def sqrt: _native("math"; "sqrt");
def exp: _native("math"; "exp");
def log: _native("math"; "log");
def log2: _native("math"; "log2");
def log10: _native("math"; "log10");
def sin: _native("math"; "sin");
def cos: _native("math"; "cos");
def atan: _native("math"; "atan");
def pow($base; $exponent): $base | _native("pow"; $exponent);
def abs: if . < 0 then -. else . end;
def fabs: abs;
def infinite: 1e1000;
def nan: -1 | sqrt;
def isinfinite: abs == infinite;
def isnan: type == "number" and . < -infinite;

def add(items): reduce items as $item (null; . + $item);
def add: add(.[]);
def sort: _native("sort"; .);
def sort_by(key): _native("sort"; map([key]));
def group_by(key): _native("group"; map([key]));
def unique_by(key): group_by(key) | map(.[0]);
def unique: unique_by(.);
def min_by(key): sort_by(key) | .[0];
def max_by(key): sort_by(key) | .[-1];
def min: sort | .[0];
def max: sort | .[-1];
def keys: keys_unsorted | sort;
def explode: _native("explode");
def implode: _native("implode");
def reverse: if type == "string" then explode | reverse | implode else [.[length - 1 - range(length)]] end;
def flatten($depth): [.[] | if type == "array" and $depth > 0 then flatten($depth - 1)[] else . end];
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def leaf_paths: paths(scalars | true);
def delpaths($paths): reduce ($paths | unique | reverse[]) as $path (.; getpath($path) |= empty);
def del(target): delpaths([path(target)]);
def pick(targets): . as $whole | reduce path(targets) as $path (null; setpath($path; $whole | getpath($path)));
def walk(change): def visit: (if type == "object" then map_values(visit) elif type == "array" then map(visit) else . end) | change; visit;
def repeat(step): def again: ., (step | again); again;
def from_entries:
  reduce .[] as $entry ({};
    ($entry | first(.key, .k, .name, .Name, .K, .Key | values) // null | tostring) as $key
    | .[$key] = ($entry | if has("value") then .value else .v // .Value end));
def with_entries(change): to_entries | map(change) | from_entries;
def IN(candidates): . as $value | any(candidates; . == $value);
def IN(source; candidates): any(source; IN(candidates));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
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
def test($pattern; $flags): any(match($pattern; $flags); true);
def test($pattern): any(match($pattern); true);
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
def ltrim: sub("^\\s+"; "");
def rtrim: sub("\\s+$"; "");
def trim: ltrim | rtrim;

def _swap($old; $new): split($old) | join($new);
def _cell(quote): if type == "string" then quote elif . == null then "" elif . < [] then tostring else error("\(type) is not valid in a row") end;
def @text: tostring;
def @json: tojson;
def @base64: tostring | _native("base64");
def @base64d: tostring | _native("base64d");
def @uri: tostring | _native("uri");
def @html: tostring | _swap("&"; "&amp;") | _swap("<"; "&lt;") | _swap(">"; "&gt;") | _swap("'"; "&#39;") | _swap("\""; "&quot;");
def @csv: map(_cell("\"" + _swap("\""; "\"\"") + "\"")) | join(",");
def @tsv: map(_cell(_swap("\\"; "\\\\") | _swap("\t"; "\\t") | _swap("\n"; "\\n") | _swap("\r"; "\\r"))) | join("\t");
def @sh: [if type == "array" then .[] else . end | if . == null then "null" else _cell("'" + _swap("'"; "'\\''") + "'") end] | join(" ");

def now: _native("now");
def mktime: _native("mktime");
def strftime($format): (arrays |= mktime) | _native("strftime"; [$format, "UTC"]);
def strflocaltime($format): (arrays |= mktime) | _native("strftime"; [$format, $ENV.TZ]);
def gmtime: (. - floor) as $fraction | strftime("%Y %m %d %H %M %S %w %j") | split(" ") | map(tonumber) | .[1, 7] -= 1 | .[5] += $fraction;
def strptime($format): _native("strptime"; $format) | gmtime;
def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdate: _native("strptime"; "%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;
