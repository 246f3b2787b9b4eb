import { once } from "node:events";
import net from "node:net";
import { createHome } from "../../../embedded/files";
import { claimPort } from "../../../embedded/ports";
import { afterTest, tempFolder } from "../../support/embedded";

async function claim(home: string, usual?: number) {
  const claimed = await claimPort(createHome(home), "service", usual);
  afterTest(() => claimed.release());
  return claimed;
}

async function freePort() {
  const claimed = await claim(tempFolder());
  claimed.release();
  return claimed.port;
}

test("of two homes that ask at once, one gets the usual port, and each keeps its own", async () => {
  const usual = await freePort();
  const homes = [tempFolder(), tempFolder()];
  const claims = await Promise.all(homes.map((home) => claim(home, usual)));
  expect(claims.map(({ port }) => port === usual)).toEqual([true, false]);

  for (const claimed of claims) claimed.release();
  expect((await claim(homes[1], usual)).port).toBe(claims[1].port);
  expect((await claim(homes[0], usual)).port).toBe(usual);
});

test("a port that another program listens on is passed over", async () => {
  const usual = await freePort();
  const other = net.createServer().listen(usual, "127.0.0.1");
  afterTest(() => other.close());
  await once(other, "listening");

  expect((await claim(tempFolder(), usual)).port).not.toBe(usual);
});
