"""Generated trees in shapes that make a careless mapper slow. Each has a function or method named `target`."""

import json
from collections.abc import Callable

Files = dict[str, str]


def repeat(count: int, template: str) -> str:
    """A line for each number, which stands for `@`; `@+` is the next one, and the last leads back to the first."""
    return "".join(fill(template, index, count) + "\n" for index in range(count))


def spread(count: int, path: str, template: str) -> Files:
    """Like `repeat`, with a file for each number."""
    return {fill(path, index, count): fill(template, index, count) for index in range(count)}


def fill(template: str, index: int, count: int) -> str:
    return template.replace("@+", str((index + 1) % count)).replace("@", str(index)).replace("§", "@")


def script(files: Files) -> Files:
    package = {"name": "app", "scripts": {"test": "vitest"}, "dependencies": {"vue": "3", "express": "5"}}
    return {"package.json": json.dumps(package), "src/target.ts": "export function target() { return 1 }"} | files


def java(files: Files) -> Files:
    files = {"Target.java": "public class Target { static int target() { return 1; } }"} | files
    pom = "<project><groupId>app</groupId><artifactId>app</artifactId></project>"
    return {"pom.xml": pom} | {f"src/main/java/app/{name}": f"package app;\n{text}" for name, text in files.items()}


IMPORT = "import { target } from './target'\n"


def generated_script(count: int) -> Files:
    entry = "export interface M@ { id: number; next?: M@+ }\nexport function f@(m: M@): number { return f@+(m.next!) + target() }"
    return script({"src/client.ts": IMPORT + repeat(count, entry)})


def generated_java(count: int) -> Files:
    entry = "private int v@; public Model setV@(int value) { v@ = value + Target.target(); return setV@+(v@+); }"
    return java({"Model.java": f"public class Model {{\n{repeat(count, entry)}}}"})


def barrel(line: str) -> Callable[[int], Files]:
    def shape(count: int) -> Files:
        parts = spread(count, "src/p@.ts", IMPORT + "export function f@() { target() }")
        users = spread(count, "src/u@.ts", "import { f@ } from './index'\nexport const u@ = () => f@()")
        return script({"src/index.ts": repeat(count, line)} | parts | users)

    return shape


def import_cycle(count: int) -> Files:
    text = "import { f@+ } from './m@+'\nexport * from './m@+'\nexport function f@() { target(); return f@+() }"
    return script(spread(count, "src/m@.ts", IMPORT + text))


def call_chain(count: int) -> Files:
    text = "import { f@+ } from './c@+'\nexport const f@ = (url: string) => f@+(url + '/@')"
    end = {"src/c0.ts": IMPORT + "export const f0 = (url: string) => fetch(url + target())"}
    start = {"src/c.test.ts": "import { f1 } from './c1'\ntest('chain', () => f1('/api'))"}
    return script(spread(count, "src/c@.ts", text) | end | start)


def fluent_script(count: int) -> Files:
    builder = "class Builder { add(n: number) { target(); return this } }\n"
    return script({"src/chain.ts": f"{IMPORT}{builder}new Builder()\n{repeat(count, '.add(@)')}"})


def fluent_java(count: int) -> Files:
    add = "Chain add(int n) { Target.target(); return this; }"
    return java({"Chain.java": f"class Chain {{ {add} void all() {{ new Chain()\n{repeat(count, '.add(@)')}; }} }}"})


def deep_hierarchy(count: int) -> Files:
    classes = spread(count, "C@.java", "class C@ extends C@+ { int m@() { return m0() + m@+(); } void all() {} }")
    return java(classes | {"C0.java": "class C0 { int m0() { return Target.target(); } void all() {} }"})


def wide_hierarchy(count: int) -> Files:
    text = "class H@ implements Handler { public void run(Handler next) { next.run(this); Target.target(); } }"
    return java(spread(count, "H@.java", text) | {"Handler.java": "interface Handler { void run(Handler next); }"})


def express_routes(count: int) -> Files:
    start = "import express from 'express'\nconst app = express()\napp.listen(80)\n"
    routes = repeat(count, "app.get('/api/:tenant/r@/:id', (request, response) => response.json(target()))")
    client = repeat(count, "export const get@ = (tenant: string) => fetch(`/api/${tenant}/r@/7`)")
    return script({"src/server.ts": IMPORT + start + routes, "src/client.ts": client})


def spring_routes(count: int) -> Files:
    controller = """import org.springframework.web.bind.annotation.*;
§RestController §RequestMapping("/api/r@") class R@ { §GetMapping("/{id}") int get() { return Target.target(); } }"""
    known = spread(count // 2, "web/k@.ts", "export const get = (id: number) => fetch(`/api/r@/${id}`)")
    unknown = spread(count // 2, "web/u@.ts", "export const get = () => fetch(`${process.env.BASE}/r@/7`)")
    return java(spread(count, "R@.java", controller)) | known | unknown | {"web/package.json": '{"name": "web"}'}


def nuxt_pages(count: int) -> Files:
    pages = spread(count, "pages/p@.vue", "<template><Part@ /><NuxtLink to='/p@+' /></template>")
    parts = spread(count, "components/Part@.vue", "<script setup>use@()</script><template><p /></template>")
    composables = spread(count, "composables/use@.ts", "export const use@ = () => target()")
    application = {
        "package.json": '{"name": "app", "dependencies": {"nuxt": "3"}}',
        "nuxt.config.ts": "export default defineNuxtConfig({})",
        "utils/target.ts": "export const target = () => 1",
    }
    return application | pages | parts | composables


def fastapi_routes(count: int) -> Files:
    router = """from fastapi import APIRouter
from app.target import target
router = APIRouter(prefix="/r@")
§router.get("/{id}")
def get(id: int): return target()"""
    mounts = repeat(count, "from app import r@\napp.include_router(r@.router)")
    test = "from app.main import client\ndef test_get(): client.get('/r@/7')"
    start = "from fastapi import FastAPI, testclient\napp = FastAPI()\nclient = testclient.TestClient(app)\n"
    application = {"pyproject.toml": "", "app/target.py": "def target(): return 1", "app/main.py": start + mounts}
    return application | spread(count, "app/r@.py", router) | spread(count, "tests/test_r@.py", test)


def go_packages(count: int) -> Files:
    code = 'package p@\nimport "app/target"\ntype T struct{}\nfunc (T) Get() int { return target.Target() }\n'
    test = 'package p@\nimport "testing"\nfunc TestGet(t *testing.T) { T{}.Get() }\n'
    module = {"go.mod": "module app\n", "target/target.go": "package target\nfunc Target() int { return 1 }\n"}
    tests = spread(count, "p@/p_test.go", test) | spread(count, "p@/testdata/case.json", "{}")
    return module | spread(count, "p@/p.go", code) | tests


# Each shape's name, with its function and the larger of its two sizes.
SHAPES: dict[str, tuple[Callable[[int], Files], int]] = {
    "2 MiB of generated TypeScript": (generated_script, 15_000),
    "2 MiB of generated Java": (generated_java, 17_000),
    "a barrel of 5,000 named exports": (barrel("export { f@ } from './p@'"), 5_000),
    "a barrel of 5,000 `export *`": (barrel("export * from './p@'"), 5_000),
    "a cycle of 5,000 imports": (import_cycle, 5_000),
    "500 functions that call the next": (call_chain, 500),
    "500 chained calls in TypeScript": (fluent_script, 500),
    "500 chained calls in Java": (fluent_java, 500),
    "500 classes that extend the next": (deep_hierarchy, 500),
    "10,000 classes with one interface": (wide_hierarchy, 10_000),
    "10,000 Express routes and requests": (express_routes, 10_000),
    "10,000 Spring routes and requests": (spring_routes, 10_000),
    "5,000 Nuxt pages": (nuxt_pages, 5_000),
    "5,000 FastAPI routers with tests": (fastapi_routes, 5_000),
    "5,000 Go packages with tests": (go_packages, 5_000),
}
