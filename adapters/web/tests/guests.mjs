// Pages that are guests of an open server.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { open, site, until } from "./kit.mjs";

const line =
  "serve --open --in-memory --listen 127.0.0.1:0 --ws 127.0.0.1:0 --log-level warn --json";
const lines = createInterface(site.start(line.split(" ")).stdout)[Symbol.asyncIterator]();
const { ws, address } = JSON.parse((await lines.next()).value);
const server = `${ws}#${address.split("#")[1]}`;

async function visit(name, code, page) {
  writeFileSync("dist/tally/index.html", "<!doctype html>");
  const tab = page ?? (await open("tally/"));
  await tab.evaluate(
    async (server, name, code) => {
      globalThis.tally = await import("./tally.js");
      await tally.default();
      globalThis.player = tally.Player.guest(server, name, code);
      setInterval(() => {
        globalThis.total = globalThis.player?.update();
      }, 16);
    },
    server,
    name,
    code,
  );
  return tab;
}

const reach = (page, status) =>
  until(status, async () => (await page.evaluate(() => player.status())) === status);

async function addUp(adder, amount, watcher, sum) {
  await reach(adder, "Playing");
  await adder.evaluate((amount) => player.add(amount), amount);
  await until("the total", async () => (await watcher.evaluate(() => total)) === sum);
}

test("a page finds a room in the list, joins by its code and keeps its seat through a reload", async () => {
  const ann = await visit("ann");
  const code = await until("a code", () => ann.evaluate(() => player.code()));
  const list = async (server) => {
    const rooms = new tally.Rooms(server);
    while (!rooms.poll()) await new Promise(requestAnimationFrame);
    return rooms.poll();
  };
  await reach(ann, "Lobby");
  await until("the room in the list", async () =>
    (await ann.evaluate(list, server)).includes(code),
  );
  const bob = await visit("王小明", ` ${code.toLowerCase()} `);
  await addUp(bob, 3, ann, 3);
  await bob.reload();
  await addUp(await visit("王小明", code, bob), 4, ann, 7);
  await reach(await visit("cyd", code), "Disconnected(RoomFull)");
  await reach(await visit("cyd", "222-222"), "Disconnected(WrongCode)");
  await assert.rejects(visit("cyd", "22"), /6 or 9/);
});

test("a page waits for a quick match on one stream, and can give up", async () => {
  const quitter = await visit("dan", "quick");
  await sleep(500);
  await quitter.evaluate(() => {
    player.free();
    globalThis.player = undefined;
  });
  const count = () => {
    globalThis.dials = 0;
    globalThis.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url);
        globalThis.dials++;
      }
    };
  };
  const ann = await visit("ann", "quick", await open("tally/", "window", count));
  await sleep(12_000);
  assert.deepEqual(await ann.evaluate(() => [player.status(), dials]), ["Connecting", 1]);
  await addUp(await visit("bob", "quick"), 5, ann, 5);
});
