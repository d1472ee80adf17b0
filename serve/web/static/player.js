// Plays the transcript that the page holds, by hiding what had not appeared yet.
"use strict";

{
  const LONGEST_PAUSE_MS = 2000;
  const player = document.querySelector(".player");

  const centre = (element, box) => {
    const top = element.getBoundingClientRect().top - box.getBoundingClientRect().top;
    box.scrollTop += top - box.clientHeight / 3;
  };
  // After the browser's own jump to the address's anchor, which scrolls the heading away too.
  addEventListener("load", () => {
    for (const here of document.querySelectorAll(".screen .here, .jumps [aria-current]")) {
      centre(here, here.closest(".screen, .jumps"));
      if (location.hash) scrollTo(0, 0);
    }
  });

  if (player) {
    const screen = player.querySelector(".screen");
    const [play, seek, speed, idle, all] = ["play", "seek", "speed", "idle", "all"].map((name) =>
      player.querySelector(`[name=${name}]`),
    );
    const steps = [...screen.querySelectorAll("[data-t]")];
    const links = new Map([...document.querySelectorAll("[data-to]")].map((link) => [link.dataset.to, link]));
    // `shown` steps are visible, and `current` is the last one that the clock has reached.
    let times, shown = steps.length, current = 0, clock = 0, lastFrame = null, currentLink = null;

    const measure = () => {
      let played = 0, latest = Number(steps[0].dataset.t);
      times = steps.map((step) => {
        const pause = Math.max(step.dataset.t - latest, 0);
        latest = Number(step.dataset.t);
        // Each step gets a moment of its own, so that seeking can tell them apart.
        return (played += 1 + (idle.checked ? Math.min(pause, LONGEST_PAUSE_MS) : pause));
      });
      seek.max = played;
    };

    const minutes = (ms) => `${Math.floor(ms / 60000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;

    const reveal = (count) => {
      while (shown < count) steps[shown++].hidden = false;
      while (shown > count) steps[--shown].hidden = true;
      all.disabled = shown === steps.length;
    };

    const setClock = (ms) => {
      seek.value = clock = Math.min(ms, times.at(-1));
      while (current > 0 && times[current] > clock) current--;
      while (times[current + 1] <= clock) current++;
      const words = `${minutes(clock)} / ${minutes(times.at(-1))}`;
      player.querySelector(".clock").textContent = words;
      seek.setAttribute("aria-valuetext", words);
      const link = links.get(steps[current].closest(".scene").firstElementChild.id);
      if (link && link !== currentLink) {
        currentLink?.removeAttribute("aria-current");
        (currentLink = link).setAttribute("aria-current", "true");
        centre(link, link.closest(".jumps"));
      }
    };

    const showAt = (ms) => {
      const before = shown;
      setClock(ms);
      reveal(current + 1);
      screen.querySelector(".here")?.classList.remove("here");
      if (shown !== before) screen.scrollTop = screen.scrollHeight;
    };

    const linkToHere = () => {
      const address = new URL(location);
      address.hash = steps.findLast((step, index) => step.id && index <= current).id;
      if (address.protocol !== "file:") {
        address.searchParams.set("at", address.hash.slice("#at-".length));
        const part = player.querySelector("[name=part]");
        if (part) address.searchParams.set("part", part.defaultValue);
      }
      history.replaceState(null, "", address);
    };

    const jump = (step) => {
      setClock(times[steps.indexOf(step)]);
      if (lastFrame !== null || shown < steps.length) reveal(current + 1);
      screen.querySelector(".here")?.classList.remove("here");
      step.classList.add("here");
      centre(step, screen);
    };

    const pause = () => {
      lastFrame = null;
      play.textContent = "Play";
      linkToHere();
    };

    const frame = () => {
      if (lastFrame === null) return;
      const now = performance.now();
      showAt(clock + (now - lastFrame) * speed.value);
      lastFrame = now;
      if (clock < times.at(-1)) return requestAnimationFrame(frame);
      pause();
      const next = player.querySelector("[rel=next]");
      if (next) location.assign(`${next.href}#play=${speed.value}&idle=${Number(idle.checked)}`);
    };

    const start = () => {
      if (clock >= times.at(-1)) setClock(0);
      lastFrame = performance.now();
      play.textContent = "Pause";
      requestAnimationFrame(frame);
    };

    const followAddress = () => {
      const step = document.getElementById(location.hash.slice(1)) ?? screen.querySelector(".here");
      if (steps.includes(step)) jump(step);
    };

    play.onclick = () => (lastFrame === null ? start() : pause());
    seek.oninput = () => showAt(Number(seek.value));
    seek.onchange = linkToHere;
    seek.onkeydown = (event) => {
      const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      showAt(times[current + direction] ?? clock);
      linkToHere();
    };
    idle.onchange = () => {
      measure();
      setClock(times[current]);
    };
    all.onclick = () => {
      pause();
      reveal(steps.length);
    };
    for (const [id, link] of links) {
      link.onclick = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || "inAnotherPart" in link.dataset) return;
        event.preventDefault();
        jump(document.getElementById(id));
        linkToHere();
        player.scrollIntoView({ block: "nearest" });
      };
    }
    addEventListener("hashchange", followAddress);

    const carried = new URLSearchParams(location.hash.slice(1));
    if (carried.has("play")) {
      speed.value = carried.get("play");
      speed.value ||= "1";
      idle.checked = carried.get("idle") !== "0";
    }
    player.querySelector(".controls").hidden = false;
    measure();
    setClock(0);
    followAddress();
    if (carried.has("play")) start();
  }
}
