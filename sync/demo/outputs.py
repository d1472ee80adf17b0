"""What the demo's commands print, each with its exit code and how many seconds it takes."""

Result = tuple[str, int, float]
PYTEST_OPENING = """\
<bold>============================= test session starts ==============================</>
platform linux -- Python 3.12.7, pytest-8.3.3, pluggy-1.5.0
rootdir: /demo/orders-api
"""


def tests_pass(count: int) -> Result:
    files = {"config": 6, "invoices": 14, "orders": count - 29, "refunds": 9}
    lines, done = [f"<bold>collected {count} items</>", ""], 0
    for name, tests in files.items():
        done += tests
        lines.append(f"tests/test_{name}.py <green>{'.' * tests:<{58 - len(name)}} [{done / count:4.0%}]</>")
    summary = f" {count} passed in 3.84s ".center(80, "=")
    return PYTEST_OPENING + "\n".join([*lines, "", f"<green>{summary}</>"]), 0, 4


NO_YAML = (
    """\
Traceback (most recent call last):
  File "/demo/orders-api/orders/__main__.py", line 3, in <module>
    from orders.config import load_settings
  File "/demo/orders-api/orders/config.py", line 4, in <module>
    <red>import yaml</>
<bold><red>ModuleNotFoundError</>: No module named 'yaml'""",
    1,
    0.3,
)
YAML_INSTALLED = (
    """\
Collecting pyyaml
  Downloading PyYAML-6.0.2-cp312-cp312-manylinux_2_17_x86_64.whl (767 kB)
     <green>━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━ 767.5/767.5 kB</> <red>9.8 MB/s</> <cyan>0:00:00</>
Installing collected packages: pyyaml
<green>Successfully installed pyyaml-6.0.2</>""",
    0,
    2.5,
)
MIGRATED = (
    """\
<dim>INFO</>  reading settings.yaml
<dim>INFO</>  connected to orders on localhost:5432
<dim>INFO</>  applying 0014_refund_reasons <green>ok</>
<dim>INFO</>  applying 0015_invoice_totals <green>ok</>
<bold>The database is up to date.</>""",
    0,
    2,
)
NO_DATABASE = (
    """\
<dim>INFO</>  reading settings.yaml
Traceback (most recent call last):
  File "/demo/orders-api/orders/db.py", line 21, in connect
    return psycopg.connect(settings.database)
<bold><red>psycopg.OperationalError</>: connection to server at "localhost", port 5432 \
failed: Connection refused""",
    1,
    0.8,
)
DATABASE_STARTED = (
    """\
<blue>[+] Running 2/2</>
 <green>✔</> Network orders-api_default       <green>Created</>
 <green>✔</> Container orders-api-postgres-1  <green>Started</>""",
    0,
    3,
)
ROUNDING = (
    PYTEST_OPENING
    + """\
<bold>collected 52 items</>

tests/test_config.py <green>......                                               [ 12%]</>
tests/test_invoices.py <green>..........<red>F<green>...<red>                                     [ 38%]</>
tests/test_orders.py <green>.......................<red>                              [ 83%]</>
tests/test_refunds.py <green>.........<red>                                           [100%]</>

=================================== FAILURES ===================================
<bold><red>__________________________ test_total_rounds_half_up ___________________________</>

    <blue>def</> <green>test_total_rounds_half_up</>():
>       <blue>assert</> total([Decimal(<yellow>"10.005"</>)]) == Decimal(<yellow>"10.01"</>)
<bold><red>E       AssertionError: assert Decimal('10.00') == Decimal('10.01')</>

<bold><red>orders/invoices.py</>:4: AssertionError
<red>FAILED</> tests/test_invoices.py::<bold>test_total_rounds_half_up</> - AssertionError
<red>========================= <bold>1 failed</><red>, \
<green>51 passed<red> in 3.91s =========================</>""",
    1,
    4,
)
TOTAL = """\
def total(lines: list[Decimal]) -> Decimal:
    \"""The sum of an invoice's lines, in whole cents.\"""
    amount = sum(lines, Decimal(0))
    return amount.quantize(CENT{})
"""
BUILT = (
    """\
<cyan>vite v5.4.10</> <green>building for production...</>
<green>✓</> 214 modules transformed.
<dim>dist/</><green>index.html</>                 <dim>  0.46 kB │ gzip:  0.30 kB</>
<dim>dist/assets/</><blue>index-4f1c9a2e.css</>  <dim> 18.20 kB │ gzip:  4.11 kB</>
<dim>dist/assets/</><cyan>index-b7d03e55.js</>   <dim>182.74 kB │ gzip: 58.93 kB</>
<green>✓ built in 5.12s</>""",
    0,
    6,
)
TYPE_ERROR = (
    """\
<cyan>src/cart.ts</>:<yellow>3</>:<yellow>18</> - <red>error</> <dim>TS18048:</> \
'cart.coupon' is possibly 'undefined'.

<dim>3</>   const saving = cart.coupon.amount;
                     <red>~~~~~~~~~~~</>

Found 1 error in src/cart.ts<dim>:3</>""",
    2,
    3,
)
CART = """\
export function amountDue(cart: Cart): number {{
  const subtotal = sum(cart.lines);
  const saving = {};
  return Math.max(0, subtotal - saving);
}}
"""
NO_OPENSSL = (
    """\
   <bold><green>Compiling</> libc v0.2.161
   <bold><green>Compiling</> openssl-sys v0.9.104
<bold><red>error</><bold>: failed to run custom build command for `openssl-sys v0.9.104`</>

Caused by:
  The system library `openssl` required by crate `openssl-sys` was not found.""",
    101,
    9,
)
OPENSSL_INSTALLED = (
    """\
Reading package lists... Done
The following NEW packages will be installed:
  libssl-dev
Unpacking libssl-dev:amd64 (3.0.15-1) ...
Setting up libssl-dev:amd64 (3.0.15-1) ...""",
    0,
    6,
)
COMPILED = (
    """\
   <bold><green>Compiling</> openssl-sys v0.9.104
   <bold><green>Compiling</> tokio v1.41.0
   <bold><green>Compiling</> rumqttc v0.24.0
   <bold><green>Compiling</> sensor-hub v0.3.0 (/demo/sensor-hub)
    <bold><green>Finished</> `release` profile [optimized] target(s) in 24.61s""",
    0,
    25,
)


def changed(*paths: str) -> Result:
    return "\n".join(f" <red>M</> {path}" for path in paths), 0, 0.05


def committed(message: str) -> Result:
    return f"[main {message.encode().hex()[3:10]}] {message}\n 2 files changed, 18 insertions(+)", 0, 0.1
