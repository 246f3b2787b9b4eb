import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** A web site on a loopback address. */
export async function startSite(listener: RequestListener, host = "127.0.0.1") {
  const paths: string[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url!);
    listener(request, response);
  });
  await new Promise<void>((resolve) => server.listen(0, host, resolve));
  const { port } = server.address() as AddressInfo;
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://${host}:${port}`, port, paths, close };
}
