//! The JavaScript engine: TypeScript, and what it does through the host. `differential.rs` compares it with Node.

use crate::shell::{report, stdout};
use crate::support::Server;

#[test]
fn typescript_runs_with_its_types_removed() {
    let library = "export interface Shape { area(): number }
        export type Unit = 'cm' | 'in';
        export enum Colour { Red, Green = Red + 4, Blue, Named = 'named' }
        export abstract class Base<T> implements Shape {
          protected abstract scale: number
          static readonly kind?: string = 'base'
          constructor(public readonly label: T) {}
          abstract area(): number;
        }";
    let main = "import { Shape, type Unit, Colour, Base } from './shapes.js';
        import type { Stats } from 'node:fs';
        import { Unused } from 'not-installed';
        class Square extends Base<string> {
          scale!: number;
          constructor(private side: number, unit?: Unit) { super(`square ${unit ?? ''}`); }
          override area(): number { return this.side ** 2; }
        }
        function first<T>(items: T[]): T;
        function first(this: void, items: any) { return items[0]!; }
        const pair = <T,>(value: T): {
          value: T
        } => ({ value });
        const shape = new Square(3, 'cm') satisfies Shape as Square;
        console.log(shape.area(), shape.label, Colour.Blue, Colour[4], Colour.Named, first<number>([7]), pair(1));
        console.log(new Error().stack!.includes('main.ts:16'), typeof __dirname);";
    let report = report(&[("main.ts", main), ("shapes.ts", library)], &[]);
    assert_eq!(stdout(&report), "9 square cm 5 Green named 7 { value: 1 }\ntrue string\n");
}

#[test]
fn what_is_not_supported_fails_and_says_so() {
    let cases = [
        ("a.js", "require('net').connect(1)"),
        ("a.js", "(1.5).toLocaleString('hi-IN')"),
        ("a.js", "require('crypto').createCipheriv()"),
        ("a.js", "(1).toLocaleString('en', { style: 'unit', unit: 'liter' })"),
        ("a.js", "new Intl.DateTimeFormat('en', { second: 'numeric', fractionalSecondDigits: 2 })"),
        ("a.js", "new (require('async_hooks').AsyncLocalStorage)().run(1, () => {})"),
        ("a.js", "require('child_process').fork('a.js')"),
        ("a.ts", "namespace N { export const x = 1 }"),
    ];
    for case in cases {
        let report = report(&[case], &[]);
        assert_eq!(report["exit_code"], 1, "{case:?}");
        assert!(report["stderr"]["content"].as_str().unwrap().contains("in this sandbox"), "{report:#}");
    }
}

#[test]
fn runs_do_not_share_random_numbers() {
    for source in ["console.log(Math.random())", "console.log(crypto.randomUUID())"] {
        let [first, second] = [(); 2].map(|()| report(&[("a.js", source)], &[]));
        assert_ne!(stdout(&first), stdout(&second));
    }
}

#[test]
fn a_vendored_package_loads_without_any_denial() {
    let files = [
        ("scripts/a.mjs", "import word from 'word'; console.log(word)"),
        ("node_modules/word/index.js", "module.exports = 'found'"),
    ];
    let report = report(&files, &[]);
    assert_eq!((stdout(&report), report["denied"].as_array().unwrap().len()), ("found\n", 0));
}

#[test]
fn fetch_and_http_go_through_the_host() {
    let server = Server::start(|request| match request.split(' ').nth(1).unwrap() {
        "/moved" => Server::response("303 See Other", "Location: /json\r\n", ""),
        "/json" => Server::response("200 OK", "Content-Type: application/json\r\n", r#"{"n":1}"#),
        "/slow" => {
            std::thread::sleep(std::time::Duration::from_secs(20));
            Vec::new()
        }
        _ => Server::response("201 Created", "", request),
    });
    let source = format!(
        "import http from 'http';
        const base = '{}';
        const moved = await fetch(`${{base}}/moved`, {{ method: 'POST', body: 'x' }});
        console.log(moved.redirected, moved.headers.get('content-type'), await moved.json());
        const echo = await fetch(`${{base}}/echo`, {{ method: 'PUT', body: new URLSearchParams({{ a: 'b c' }}) }});
        console.log(echo.status, (await echo.text()).split('\\n').at(-1));
        await fetch(`${{base}}/slow`, {{ signal: AbortSignal.timeout(50) }}).catch((error) => console.log(error.name));
        http.get(`${{base}}/json`, (reply) => reply.on('data', (piece) => console.log(reply.statusCode, `${{piece}}`)));",
        server.url("")
    );
    let allowed = report(&[("a.mjs", &source)], &["--allow-net", &server.address.to_string()]);
    assert_eq!(stdout(&allowed), "true application/json { n: 1 }\n201 a=b+c\nTimeoutError\n200 {\"n\":1}\n");

    let connections = server.connections();
    let denied = report(&[("a.mjs", &source)], &[]);
    assert_eq!((&denied["exit_code"], &denied["denied"][0]["kind"]), (&1.into(), &"net".into()));
    assert_eq!(server.connections(), connections);
}
