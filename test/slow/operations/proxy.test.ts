/** A real `butler start` with its embedded services. Only the proxy knows where the `.test` names lead. */
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import net, { type AddressInfo } from "node:net";
import path from "node:path";
import tls from "node:tls";
import { stringify } from "smol-toml";
import { isThisHost } from "../../../domain/addresses";
import { useProxy } from "../../../server/proxy";
import { apiAt } from "../../support/api";
import { say, startModel } from "../../support/model";
import { createPlace } from "../../support/process";
import { listed, order, relay } from "../../support/tools";

const place = createPlace();
const closers: (() => unknown)[] = [];
const seen: string[] = [];
const alerts: string[] = [];
let model: Awaited<ReturnType<typeof startModel>>;
let env: Record<string, string>;
let url: string;
const api = apiAt(() => url);

async function listen(server: net.Server) {
  closers.push(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

function join(one: net.Socket, port: number) {
  const other = net.connect(port, "127.0.0.1").on("error", () => one.destroy());
  one
    .on("error", () => other.destroy())
    .pipe(other)
    .pipe(one);
}

function startProxy(ports: Record<string, number>) {
  const login = `Basic ${btoa("me:p@ss")}`;
  function portFor({ method, url: target, headers }: http.IncomingMessage) {
    seen.push(`${method} ${target}`);
    return headers["proxy-authorization"] === login ? ports[headers.host!.split(":")[0]!] : undefined;
  }
  const proxy = http.createServer((request, response) => {
    const port = portFor(request);
    if (!port) return void response.writeHead(403).end();
    const { method, headers } = request;
    const options = { host: "127.0.0.1", port, method, headers, path: new URL(request.url!).pathname };
    const passed = http.request(options, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(passed.on("error", () => response.destroy()));
  });
  proxy.on("connect", (request, socket: net.Socket) => {
    const port = portFor(request);
    if (!port) return void socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    join(socket, port);
  });
  return listen(proxy);
}

beforeAll(async () => {
  const make =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=model.test -addext subjectAltName=DNS:model.test -keyout key -out cert";
  execFileSync("openssl", make.split(" "), { cwd: place.cwd, stdio: "pipe" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(path.join(place.cwd, name)));
  model = await startModel(say("Hi."));
  const mcp = fork(path.join(__dirname, "../../support/mcp-servers.js"), ["modern", "http"], {
    execArgv: [],
  });
  closers.push(
    () => mcp.kill("SIGKILL"),
    () => model.close(),
  );
  const proxyPort = await startProxy({
    "mcp.test": (await once(mcp, "message"))[0],
    "model.test": await listen(
      tls.createServer({ key, cert }, (socket) => join(socket, Number(new URL(model.url).port))),
    ),
    "chat.test": await listen(
      http.createServer((request, response) =>
        request.on("data", (body) => alerts.push(String(body))).on("end", () => response.end()),
      ),
    ),
  });
  const toml = {
    mcp: { far: { url: "http://mcp.test/mcp", approval: "never" } },
    watchdog: { webhook: "http://chat.test/hook" },
  };
  writeFileSync(path.join(place.cwd, "butler.toml"), stringify(toml));
  const proxy = `http://me:p%40ss@127.0.0.1:${proxyPort}`;
  env = { https_proxy: proxy, HTTP_PROXY: proxy, NODE_EXTRA_CA_CERTS: path.join(place.cwd, "cert") };
  ({ url } = await place.start({
    ...env,
    OPENAI_BASE_URL: "https://model.test/v1",
    OPENAI_API_KEY: "sk-test",
  }));
});
afterAll(async () => {
  await place.close();
  for (const close of closers) await close();
});

test("a provider and an MCP server are reached through the proxy", async () => {
  await listed(api, "far__weather");
  model.play(relay);
  expect((await api.run(order("far__weather", { city: "Oslo" }))).output).toContain("Found Oslo.");
  expect(seen).toEqual(expect.arrayContaining(["CONNECT model.test:443", "POST http://mcp.test/mcp"]));
});

test("a model on loopback and the embedded services are reached directly, and fetch_url is still guarded", async () => {
  await api.post("/providers", { name: "near", kind: "openai-compatible", baseUrl: model.url });
  model.play(relay);
  const task = await api.post("/tasks?wait=50", {
    input: order("fetch_url", { url: model.url }),
    model: "near/m",
  });
  expect(task.output).toContain("is a private, loopback or reserved address");
  expect(seen.filter((line) => !line.includes(".test"))).toEqual([]);
});

test("butler watch sends its alert through the proxy", async () => {
  await place.butler(["watch", "--once"], { ...env, BUTLER_HOME: "no-server-here" }).exited;
  expect(alerts.join()).toContain("no server is ready");
});

test("a host in NO_PROXY, and Butler's own server, are reached directly", async () => {
  // The names lead to the model's port on loopback, and nothing is asked of a name server.
  const script = path.join(place.cwd, "fetch.js");
  const { port } = new URL(model.url);
  writeFileSync(
    script,
    `require("node:dns").lookup = (_, { all }, done) => done(null, all ? [{ address: "127.0.0.1", family: 4 }] : "127.0.0.1", 4);
    require(process.argv[2]).useProxy(process.env, "http://own.test:${port}").then(async () => {
      for (const name of ["a.inside", "own", "outside"]) await fetch("http://" + name + ".test:${port}").catch(() => {});
      process.exit();
    });`,
  );
  const built = path.join(__dirname, "../../../dist/server/proxy.js");
  await once(fork(script, [built], { env: { ...env, NO_PROXY: "inside.test" }, execArgv: [] }), "exit");
  expect(seen.filter((line) => line.includes(`.test:${port}`))).toEqual([`GET http://outside.test:${port}/`]);
});

test("a proxy that is no URL is refused, without its password", async () => {
  await expect(useProxy({ HTTPS_PROXY: "ftp://me:secret@proxy.test" })).rejects.toThrow(
    /^HTTPS_PROXY must be a URL such as \S+$/,
  );
});

test("only loopback counts as this host", () => {
  const hosts = ["localhost:1", "a.localhost", "127.9.9.9:80", "[::1]:7233", "0.0.0.0"];
  expect([...hosts, "localhost.test", "127.0.0.1.test", "notlocalhost"].filter(isThisHost)).toEqual(hosts);
});
