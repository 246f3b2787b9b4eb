import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import type { AddressInfo } from "node:net";
import path from "node:path";

export const SERVER_NAME = "temporal.test";

/** Stands in for Temporal Cloud, in front of the tests' Temporal: it wants a client certificate and an API key. */
export async function startTlsProxy(folder: string, apiKey: string) {
  const file = (name: string) => path.join(folder, name);
  function issue(name: string, extra: string) {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${extra}`;
    execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "pipe" });
  }
  const leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
  issue("ca", "-addext keyUsage=keyCertSign");
  issue("server", `${leaf} -addext subjectAltName=DNS:${SERVER_NAME}`);
  issue("client", leaf);

  const [ca, cert, key] = ["ca.pem", "server.pem", "server.key"].map((name) => readFileSync(file(name)));
  const server = http2.createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: true });
  const temporal = http2.connect(`http://${process.env.TEST_TEMPORAL_ADDRESS}`);
  const passed = new Set<string>();
  // A client that was refused keeps its connection, which would keep the test's process alive.
  const sessions: http2.Http2Session[] = [];
  server.on("session", (session) => sessions.push(session));

  server.on("stream", (stream, { authorization, ...headers }) => {
    stream.on("error", () => {});
    if (authorization !== `Bearer ${apiKey}`) {
      const refusal = { "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "wrong key" };
      return stream.respond(refusal, { endStream: true });
    }
    passed.add(path.basename(headers[":path"]!));
    const call = temporal.request({ ...headers, ":scheme": "http" });
    let trailers = {};
    call.on("error", () => stream.destroy()).on("trailers", (received) => (trailers = received));
    call.on("response", (response) => {
      if (stream.destroyed) return;
      if ("grpc-status" in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream).on("wantTrailers", () => stream.sendTrailers(trailers));
    });
    stream.on("close", () => call.close(http2.constants.NGHTTP2_CANCEL)).pipe(call);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    file,
    /** The names of the calls that it let through. */
    passed,
    close() {
      for (const session of [temporal, ...sessions]) session.destroy();
      server.close();
    },
  };
}
