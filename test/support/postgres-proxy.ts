import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** In front of the tests' Postgres. Frozen, it takes connections and passes nothing on, as a stopped process does. */
export async function startPostgresProxy(databaseUrl: string) {
  const target = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  let isFrozen = false;

  function forward(from: Socket, to: Socket) {
    sockets.add(from);
    from.on("data", (data) => to.write(data)).on("error", () => {});
    from.on("close", () => sockets.delete(from) && to.end());
    if (isFrozen) from.pause();
  }
  const server = createServer({ noDelay: true }, (client) => {
    const postgres = connect({ port: Number(target.port), host: target.hostname, noDelay: true });
    forward(client, postgres);
    forward(postgres, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: Object.assign(new URL(target), { port: (server.address() as AddressInfo).port }).href,
    freeze() {
      isFrozen = true;
      for (const socket of sockets) socket.pause();
    },
    thaw() {
      isFrozen = false;
      for (const socket of sockets) socket.resume();
    },
    cut: () => sockets.forEach((socket) => socket.destroy()),
    close: () => void server.close(),
  };
}
