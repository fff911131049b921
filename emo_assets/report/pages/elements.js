// What the report's pages build themselves from.
"use strict";

// Strings are appended as text nodes, so no reply can become markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const byId = (id) => document.getElementById(id);
const player = (src) => src && element("audio", { src, controls: true, preload: "none" });
const small = (text) => text && element("p", { className: "small" }, text);
const inWords = (code) => code?.replaceAll("_", " ");
