// Pages in real Chromium, on the stock server, beside native players.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { fdsync, native, open, playing, screenshot, site, textOf, until } from "./kit.mjs";
import "./guests.mjs";
import "./whiteboard.mjs";

// Longer than a room keeps frames for, and than it lets a stream be silent.
const LONG_ABSENCE = 13 * 60;

async function joinArena(room, type) {
  const bot = native(room);
  const page = await open(`?game=arena&room=${room}&user=browser`, type);
  await playing(page, 30);
  return { bot, page };
}

async function hide(page) {
  await open("", "tab");
  await until("a hidden tab", () => page.evaluate(() => document.hidden));
}

async function letPlay(bot, frames) {
  const goal = bot.frame() + frames;
  await until(`frame ${goal} of the bot`, () => bot.frame() >= goal);
  return goal;
}

/** A page with a `player` of the tally, which it updates while it is shown. */
async function joinTally(room, user, prepare) {
  writeFileSync("dist/tally/index.html", "<!doctype html>");
  const page = await open("tally/", "window", prepare);
  const token = fdsync(`token --key-file key --room ${room} --own-game 2 --user ${user}`);
  await page.evaluate(
    async (url, token) => {
      const { default: load, Player } = await import("./tally.js");
      await load();
      globalThis.player = new Player(url, token);
      void (async () => {
        while (globalThis.player) {
          globalThis.total = player.update();
          await new Promise(requestAnimationFrame);
        }
      })();
    },
    site.ws,
    token,
  );
  return page;
}

const reach = (page, status) =>
  until(status, async () => (await page.evaluate(() => player.status())) === status);

/** Keeps each WebSocket in `streams`, with when it was made and how many messages it has had. */
function watchStreams() {
  globalThis.streams = [];
  globalThis.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      streams.push(Object.assign(this, { madeAt: performance.now(), heard: 0 }));
      this.addEventListener("message", () => this.heard++);
    }
  };
}

test("a page plays the arena by its keys, with the hashes of a native client over UDP", async () => {
  const page = await open("");
  await screenshot(page, "start");
  await page.type("[name=user]", "<b>Zoë</b>");
  await page.type("[name=room]", "duel");
  await Promise.all([page.waitForNavigation(), page.click("[value=arena]")]);
  await until("the first seat", async () => (await textOf(page, "status")) === "Lobby");
  await screenshot(page, "lobby");
  const bot = native("duel", "--record duel.fdsr");
  await playing(page, 190);
  await screenshot(page, "arena");

  await page.keyboard.down("ArrowLeft");
  await until("the keys in the native client's recording", async () => {
    await page.keyboard.press("Space");
    return fdsync("replay export duel.fdsr --format csv").match(/^\d+,\w+,Left,true/m);
  });
  await page.keyboard.press("p");
  await until("a pause", async () => (await textOf(page, "status")).startsWith("Paused"));
  await page.keyboard.press("p");
  await bot.assertAgrees(await playing(page, 400));
});

test("a hidden tab keeps its connection, and catches up when it is shown", async () => {
  const { bot, page } = await joinArena("hidden", "tab");
  await hide(page);
  const before = await textOf(page, "status");
  const frame = await letPlay(bot, LONG_ABSENCE);
  assert.equal(await textOf(page, "status"), before);
  await page.bringToFront();
  const figures = await playing(page, frame);
  await bot.assertAgrees(figures);
  assert.deepEqual([figures.reconnects, figures.snapshots > 0], ["0", true]);
});

test("a hidden tab with the only copy of the state goes on with its match", async () => {
  const page = await open("?game=arena&room=alone&user=browser&players=1", "tab");
  await playing(page, 60);
  await hide(page);
  const before = Number((await playing(page)).frame);
  await sleep((LONG_ABSENCE / 60) * 1000);
  await page.bringToFront();
  await until("a later frame of the same match", async () => {
    const frame = Number((await playing(page)).frame);
    assert(frame >= before);
    return frame > before + 60;
  });
});

test("a frozen tab rejoins, and so does one that is loaded again", async () => {
  const { bot, page } = await joinArena("frozen", "tab");
  const devtools = await page.createCDPSession();
  await hide(page);
  await devtools.send("Page.setWebLifecycleState", { state: "frozen" });
  const frame = await letPlay(bot, LONG_ABSENCE);
  await devtools.send("Page.setWebLifecycleState", { state: "active" });
  await page.bringToFront();
  const figures = await playing(page, frame);
  await bot.assertAgrees(figures);
  assert(figures.reconnects > 0);

  await page.reload();
  await bot.assertAgrees(await playing(page, Number(figures.frame) + 1));
});

test("with no timer and no update, a page gets in, and back in when its stream is cut", async () => {
  const page = await open("", "window", watchStreams);
  await page.evaluate(
    async (url, token) => {
      const { default: load, Player } = await import("./tally/tally.js");
      await load();
      globalThis.setTimeout = globalThis.setInterval = () => 0;
      globalThis.player = new Player(url, token);
    },
    site.ws,
    fdsync("token --key-file key --room timerless --own-game 2 --user ann"),
  );
  // Asking the session would drive it.
  const hearsRoom = (first) =>
    page.evaluate((first) => streams.slice(first).some((it) => it.heard > 10), first);
  await until("the room's packets", () => hearsRoom(0));
  await page.evaluate(() => streams[0].close());
  await until("the room's packets on a later stream", () => hearsRoom(1));
  assert.equal(await page.evaluate(() => player.status()), "Lobby");
});

test("a page that is refused dials ever less often", async () => {
  const page = await open("", "window", watchStreams);
  await page.evaluate(
    async (url, token) => {
      const { default: load, Player } = await import("./tally/tally.js");
      await load();
      globalThis.player = new Player(url, token);
    },
    // It serves files, and no WebSocket.
    site.url.replace("http", "ws"),
    fdsync("token --key-file key --room refused --own-game 2 --user ann"),
  );
  await reach(page, "Disconnected(TimedOut)");
  const dials = await page.evaluate(() => streams.length);
  assert(dials >= 2 && dials <= 6, `${dials} dials in 10 s`);
});

test("a page whose machine has slept connects again at once", async () => {
  const [ann, bob] = [await joinTally("sleep", "ann"), await joinTally("sleep", "bob")];
  await reach(ann, "Playing");
  const onWaking = await ann.evaluate(() => {
    const calendar = Date.now;
    Date.now = () => calendar() + 60_000;
    player.update();
    return player.status();
  });
  assert.equal(onWaking, "Reconnecting");
  await reach(ann, "Playing");
  await ann.evaluate(() => player.add(7));
  await until("the total", () => bob.evaluate(() => total === 7));
});

const endings = {
  "frees its session": (page) =>
    page.evaluate(() => {
      player.add(7);
      player.free();
      globalThis.player = undefined;
    }),
  "goes to another": async (page) => {
    await page.evaluate(() => addEventListener("pagehide", () => player.add(7)));
    await page.goto(site.url);
  },
  "gives several as it goes to another": async (page) => {
    await page.evaluate(() =>
      addEventListener("pagehide", () => {
        for (const amount of [1, 1, 1, 1, 1, 2]) player.add(amount);
      }),
    );
    await page.goto(site.url);
  },
  "is loaded again": (page) =>
    page.evaluate(() => {
      player.add(7);
      globalThis.player = undefined;
      location.reload();
    }),
};
for (const [index, [how, end]] of Object.entries(endings).entries()) {
  test(`the last command of a page that ${how} is delivered`, async () => {
    const [ann, bob] = [
      await joinTally(`end${index}`, "ann"),
      await joinTally(`end${index}`, "bob"),
    ];
    await reach(ann, "Playing");
    await ann.evaluate(() => player.add(1));
    await until("the first command", () => bob.evaluate(() => total === 1));
    await end(ann);
    await until("the last command", () => bob.evaluate(() => total === 8));
  });
}

test("a stroke on the whiteboard reaches a page that joins later, and a native client", async () => {
  const ann = await open("?game=whiteboard&room=board&user=ann");
  await playing(ann);
  const box = await (await ann.$("canvas")).boundingBox();
  const moveTo = (x, y) =>
    ann.mouse.move(box.x + (x * box.width) / 320, box.y + (y * box.height) / 240, { steps: 4 });
  const colorsOf = (page) =>
    page.$eval("canvas", (canvas) => {
      const at = (x, y) => canvas.getContext("2d").getImageData(x, y, 1, 1).data.join();
      return { stroke: at(160, 200), paper: at(160, 160) };
    });
  await moveTo(100, 200);
  await ann.mouse.down();
  for (const [x, y] of [
    [220, 200],
    [220, 120],
    [160, 60],
    [100, 120],
    [100, 200],
  ])
    await moveTo(x, y);
  await ann.mouse.up();
  await moveTo(250, 90);

  const bob = await open("?game=whiteboard&room=board&user=bob");
  await playing(bob);
  await until("the stroke on both pages", async () => {
    const [own, seen] = [await colorsOf(ann), await colorsOf(bob)];
    return own.stroke !== own.paper && own.stroke === seen.stroke;
  });
  const bot = native("board", "--game whiteboard");
  await until("the bot", bot.frame);
  const frame = await letPlay(bot, 120);
  for (const page of [ann, bob]) await bot.assertAgrees(await playing(page, frame));
  await screenshot(bob, "whiteboard");
});

test("a page says why it is not playing, with a user's words as text", async () => {
  const errorOf = (page) => until("an error", () => textOf(page, "error"));
  const first = await open("?game=arena&room=twice&user=ann&players=1");
  await playing(first);
  assert.match(await errorOf(await open("?game=arena&room=twice&user=bob")), /room is full/);
  const second = await open("?game=arena&room=twice&user=ann");
  assert.match(await errorOf(first), /joined the room from somewhere else/);
  await screenshot(first, "replaced");
  await second.goto(`${site.url}?game=arena&user=${"<i>long</i>".repeat(4)}`);
  assert.match(await errorOf(second), /<i>long<\/i>.*at most 32 bytes/);
});

test("the site gives no ticket to a page of another name", async () => {
  const options = { headers: { Host: "elsewhere.invalid:80" } };
  const response = await new Promise((done) =>
    get(`${site.url}ticket?game=arena&user=a`, options, done),
  );
  assert.equal(response.resume().statusCode, 403);
});

test("the manual's game runs, and its mistakes are named", async () => {
  const manual = readFileSync("../../docs/browsers.md", "utf8");
  const block = (language) => manual.match(new RegExp(`\`{3}${language}\n(.*?)\`{3}`, "s"))[1];
  assert.equal(block("rust"), readFileSync("examples/clicks.rs", "utf8"));
  writeFileSync("dist/clicks/index.html", block("html"));
  const tokenOf = (user) => fdsync(`token --key-file key --room clicks --players 1 --user ${user}`);

  const page = await open(
    `clicks/#${new URLSearchParams({ url: site.ws, token: tokenOf("ann") })}`,
  );
  await until("an address with no token", () => !page.url().includes("token"));
  await page.hover("button");
  await page.mouse.down();
  await until("a count", async () => (await page.$eval("button", (it) => it.textContent)) >= 10);

  const outcomes = await page.evaluate(
    async (url, ann, bob) => {
      const { Player } = await import("./clicks.js");
      const play = async (url, token) => {
        try {
          const player = new Player(url, token);
          while (player.update(true) === 0) await new Promise(requestAnimationFrame);
          player.free();
          return "played";
        } catch (error) {
          return error.message;
        }
      };
      const mistakes = [
        await play("/path", ann),
        await play(`${url}/#part`, ann),
        await play(url, "?"),
        await play(url.replace("ws://", "http://ann:secret@"), ann),
        await play(url.replace("ws://", "ws://ann:#secret@"), ann),
      ];
      return [...mistakes, await play(url, `\ufeff${bob}\r\n`)];
    },
    site.ws,
    tokenOf("ann"),
    fdsync("token --key-file key --room other --players 1 --user bob"),
  );
  const causes = [
    /not a URL/,
    /browser refused.*fragment/,
    /not a token/,
    /^"http:\/\/\*\*\*@.* is not a URL/,
    /browser refused.*SyntaxError/,
    /^played$/,
  ];
  assert.doesNotMatch(outcomes.join(), /secret/);
  for (const [index, cause] of causes.entries()) assert.match(outcomes[index], cause);
});
