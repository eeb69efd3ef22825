//! The built-in compiled packages, and what they need of the engine.

use super::index::{Index, assert_prints};
use super::{prints, run_with, streams};
use skillcell::Policy;

/// Runs it with no index to install from.
fn offline(source: &str) -> String {
    let report = run_with(Policy::default().offline(true), &[("main.py", source)]);
    let is_quiet = report.denied.is_empty() && report.notes.is_empty() && report.stderr.text().is_empty();
    assert!(report.success() && is_quiet, "{}{:?}{:?}", report.stderr.text(), report.notes, report.denied);
    report.stdout.text().into()
}

#[test]
fn numpy_gives_the_answers_of_64_bit_linux() {
    let source = "
import numpy as np
print(np.arange(200_000).sum(), np.array([90_000]) ** 2, np.array([5e9]).astype(int), np.ones(3, np.uint8).sum().dtype)
np.random.seed(7)
print(np.random.randint(0, 10**12), np.strings.find(np.array(['abcd', 'q']), 'cd').tolist())
np.save('a.npy', np.eye(2))
assert open('a.npy', 'rb').read()[128:] == np.eye(2).tobytes()
print(np.load('a.npy', mmap_mode='r').trace(), np.linalg.solve(np.load('a.npy') * 2, [2, 4]))
try: np.linalg.inv(np.zeros((2, 2)))
except np.linalg.LinAlgError as error: print(error)";
    let expected =
        "19999900000 [8100000000] [5000000000] uint64\n752595690692 [2, -1]\n2.0 [1. 2.]\nSingular matrix\n";
    assert_eq!(offline(source), expected);
}

#[test]
fn arithmetic_on_indices_raises_where_it_would_wrap() {
    let source = "
import numpy as np
order = np.arange(100_000).argsort()
for text in '''order * order; order ** 2; order << 20; order @ order; order.dot(order); np.vecdot(order, order)
np.einsum('i,i', order, order); np.lcm(order, order[::-1] + 7); np.add.at(order.copy(), [0] * 3, 2**30)
np.matvec(order[None], order); np.vecmat(order, order[:, None]); np.square(order)
order[-1] * order[-1]; order[-1] ** 2; order[-1] << 20; order[np.array([2**32])]'''.replace('\\n', ';').split(';'):
    try: print(text, 'gave', eval(text))
    except (OverflowError, IndexError): pass
few = order[:4]
print(few * few, few @ few, np.einsum('i,i', few, few), np.lcm(few, 6), np.matvec([few, few], few), order.sum())";
    assert_eq!(offline(source), "[0 1 4 9] 14 14 [0 6 6 6] [14 14] 4999950000\n");
}

#[test]
fn a_floating_point_error_is_noticed() {
    let source = "
import numpy as np, operator
np.seterr(all='raise')
a = np.linspace(0, 1, 2000)
for text in 'a[::-1] / a; np.log(a); np.sqrt(a - 1); np.exp(a * 1000); a.sum() / 0; a / a; operator.itruediv(a + 1, 0)'.split(';'):
    try: print(text, 'gave', eval(text))
    except FloatingPointError as error: print(str(error).partition(' encountered')[0], end=', ')
print(np.array([np.nan, np.inf]) * 2, np.cumsum(np.ones(2000))[-1], np.ones((3, 2000)).sum(axis=0)[-1])";
    let expected = "divide by zero, divide by zero, invalid value, overflow, divide by zero, invalid value, \
                    divide by zero, [nan inf] 2000.0 3.0\n";
    assert_eq!(offline(source), expected);
}

#[test]
fn a_table_is_summed_drawn_and_written_as_xml() {
    let source = r#"
import io, pandas as pd, matplotlib.pyplot as plt
from lxml import etree
from PIL import Image
table = pd.read_csv(io.StringIO('kind,n,day\na,2000000000,2024-02-29\nb,5,2024-03-01\na,2000000000,2024-03-02'), parse_dates=['day'])
sums = table.groupby('kind').n.sum()
print(sums.to_dict(), table.day.max().day_name())
sums.plot.bar(color='#ff0000', title=r'$\alpha$ é')
plt.savefig('bars.png')
picture = Image.open('bars.png').convert('RGB')
print(picture.size, picture.getpixel((200, 300)))
for name in 'a.jpg a.webp a.tiff a.jp2 a.gif'.split():
    picture.save(name, compression='tiff_lzw')
    print(Image.open(name).convert('RGB').getpixel((200, 300))[0] > 240, end=' ')
table.to_xml('table.xml')
print(etree.parse('table.xml').xpath('sum(//n)'))"#;
    let expected =
        "{'a': 4000000000, 'b': 5} Saturday\n(640, 480) (255, 0, 0)\nTrue True True True True 4000000005.0\n";
    assert_eq!(offline(source), expected);
}

#[test]
fn an_exception_or_a_jump_in_compiled_code_becomes_pythons() {
    let source = "
import io, kiwisolver, matplotlib.ft2font
from PIL import Image
solver, x, jpeg = kiwisolver.Solver(), kiwisolver.Variable(), io.BytesIO()
solver.addConstraint(x == 1)
Image.new('RGB', (8, 8)).save(jpeg, 'JPEG')
damaged = io.BytesIO(jpeg.getvalue().replace(b'\\xff\\xc4\\x00\\x1f\\x00\\x00', b'\\xff\\xc4\\x00\\x1f\\x00\\xff'))
for fail in lambda: solver.addConstraint(x == 2), lambda: matplotlib.ft2font.FT2Font(io.BytesIO(b'no')), Image.open(damaged).load:
    try: fail()
    except Exception as error: print(type(error).__name__)";
    assert_eq!(offline(source), "UnsatisfiableConstraint\nRuntimeError\nOSError\n");
}

#[test]
fn a_pin_that_our_build_does_not_meet_is_noted() {
    let source = "import numpy; print(numpy.__version__ > '2')";
    let run = |pin: &str| run_with(Policy::default().offline(true).with_package(pin), &[("main.py", source)]);
    assert_eq!(run("numpy>=2").notes, [""; 0]);
    let report = run("numpy<2");
    assert_eq!(report.stdout.text(), "True\n");
    assert!(
        report.notes[0].contains("numpy<2 was asked for") && report.notes[0].contains("--native"),
        "{:?}",
        report.notes
    );

    let index = Index::new();
    let user = index.wheel(
        "user",
        "Requires-Dist: numpy==1.26.4\nRequires-Dist: scipy\n",
        &[("user.py", "import numpy")],
    );
    let (_, stdout, stderr) =
        streams(&index.run(&["--with", &user], &[("main.py", "import user; print(user.numpy.ones(2))")]));
    assert!(stdout == "[1. 1.]\n" && stderr.contains("numpy==1.26.4 was asked for"), "{stdout}{stderr}");
}

#[test]
fn a_snapshot_draws_fresh_numbers_and_yields_to_a_variable() {
    let source = "import sys; ahead = 'pandas' in sys.modules
import numpy, pandas
print(ahead, numpy.random.random(), numpy.random.default_rng().random())";
    let index = Index::new();
    let runs = Vec::from_iter((0..5).map(|_| streams(&index.run(&[], &[("main.py", source)])).1));
    let words: std::collections::HashSet<_> =
        runs.iter().flat_map(|run| run.split_whitespace().skip(1)).collect();
    assert!(words.len() == 10 && runs[4].starts_with("True "), "{runs:?}");

    let source = "import sys; ahead = 'matplotlib' in sys.modules
import matplotlib
print(ahead, matplotlib.get_backend().lower())";
    let run = |options: &[&str]| index.run(options, &[("main.py", source)]);
    assert_prints((0..4).map(|_| run(&[])).reduce(|_, latest| latest).unwrap(), "True agg\n");
    assert_prints(run(&["--env", "MPLBACKEND=svg"]), "False svg\n");
}

#[test]
fn bzip2_and_xz_are_read_and_written() {
    let source = "
import bz2, lzma, tarfile, zipfile
print(bz2.decompress(bytes.fromhex('425a683931415926535955623a260000018180062004002000219a68334d30bc5dc914e142415588e898')))
print(lzma.decompress(bytes.fromhex('fd377a585a000000ff12d9410200210116000000742fe5a301000374696465000001140467a6450906729e7a010000000000595a')))
text = b''.join(b'%d\\n' % n for n in range(100_000))
open('n.txt', 'wb').write(text)
for kind in 'bz2', 'xz':
    with tarfile.open('a.tar', 'w:' + kind) as archive: archive.add('n.txt')
    print(tarfile.open('a.tar').extractfile('n.txt').read() == text, end=' ')
for kind in zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
    with zipfile.ZipFile('a.zip', 'w', kind) as archive: archive.write('n.txt')
    print(zipfile.ZipFile('a.zip').read('n.txt') == text, end=' ')
reader = lzma.LZMADecompressor()
print(reader.decompress(lzma.compress(text) + b'more', 4), reader.needs_input, len(reader.decompress(b'')), reader.unused_data)
for read in bz2.decompress, lzma.decompress:
    try: read(b'neither of them, and long enough')
    except Exception as error: print(type(error).__name__)";
    assert_eq!(
        prints(source),
        "b'tide'\nb'tide'\nTrue True True True b'0\\n1\\n' False 588886 b'more'\nOSError\nLZMAError\n"
    );
}
