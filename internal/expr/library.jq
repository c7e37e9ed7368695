# Functions that replace gojq's own. They are rewritten like any expression, except that their
# assignments are gojq's. jq::NAME calls gojq's function of that name.

def _assign(target; source): _updating([path(target)]) | target = source;
def _modify(target; update):
  _updating([path(target)]) | _deletion_bill as $bill | target |= (update, ($bill | _pay | empty));
def setpath($path; $new): _updating([$path]) | jq::setpath($path; $new);
def delpaths($paths): _walking | _copying | jq::delpaths($paths);
def del(target): delpaths([path(target)]);
def map_values(update): _modify(.[]; update);
def pick(target): . as $source | reduce path(target) as $path (null; setpath($path; $source | getpath($path)));
def error($cause): $cause | error;

def range($upto): range(0; $upto; 1);
def range($from; $upto): range($from; $upto; 1);
def recurse(child): def down: ., (child | down); down;
def recurse(child; wanted): recurse(child | select(wanted));
def while(going; update): def loop: select(going) | ., (update | loop); loop;
def until(done; update): def loop: if done then . else update | loop end; loop;

def add(items): [items] | add;
def sort: _sort(.);
def sort_by(key): _sort(map([key]));
def group_by(key): _group(map([key]));
def unique: [_group(.)[][0]];
def unique_by(key): [group_by(key)[][0]];
def min: _min(.);
def max: _max(.);
def min_by(key): _min(map([key]));
def max_by(key): _max(map([key]));
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];

def inside($whole): . as $part | $whole | contains($part);
def indices($wanted): _positions($wanted);
def index($wanted): _positions($wanted)[0];
def rindex($wanted): _positions($wanted)[-1];
def IN(candidates): . as $wanted | any(candidates; . == $wanted);
def IN(wanted; candidates): any(wanted == candidates; .);
def INDEX(rows; key): [rows | {(key | tostring): .}] | add // {};
def INDEX(key): INDEX(.[]; key);

def _global($flags): "g\($flags // "")";
def _with_flags: if type == "array" then . else [.] end;
def test($re): ($re | _with_flags) as [$pattern, $flags] | test($pattern; $flags);
def match($re; $flags): _matches($re; $flags)[];
def match($re): ($re | _with_flags) as [$pattern, $flags] | match($pattern; $flags);
def capture($re; $flags): _captures($re; $flags)[];
def capture($re): ($re | _with_flags) as [$pattern, $flags] | capture($pattern; $flags);
def scan($re; $flags): match($re; _global($flags)) | if .captures == [] then .string else [.captures[].string] end;
def scan($re): scan($re; null);
def split($re; $flags): _between($re; _global($flags));
def splits($re; $flags): split($re; $flags)[];
def splits($re): splits($re; null);
def sub($re; replacement; $flags):
  [_captures($re; $flags)[] | [replacement]] as $choices
  | _between($re; $flags)
  | range([1, ($choices[] | length)] | max) as $choice
  | _interleave([$choices[][$choice]]);
def sub($re; replacement): sub($re; replacement; null);
def gsub($re; replacement; $flags): sub($re; replacement; _global($flags));
def gsub($re; replacement): sub($re; replacement; "g");

def fromdateiso8601: sub("[.][0-9]+"; "") | jq::fromdateiso8601;
def fromdate: fromdateiso8601;
