// Runs in Material's search worker, after its own code. Material finds only words that begin as the typed ones do.
// This adds a word's other forms, its synonyms, words written together or apart, and single slips of the finger.
// The build fills in the synonyms.
((/** @type {string[][]} */ synonyms) => {
  const { lunr } = self;
  if (!lunr?.Index) return;
  const WEIGHTS = { typed: 1, form: 0.9, apart: 1.2, synonym: 0.3, slip: 0.3 };
  const LONGEST_PHRASE = 4;
  const LONGEST_WORD = 40;
  const LEAST_LETTERS_TO_GUESS = 5;
  const SYNTAX = /(^|\s)[+-]|[:~^]|\*\S/;
  const plainSearch = lunr.Index.prototype.search;
  /** @type {Map<string, Set<string>>} The index's terms, by the stem of each word in them. */
  let termsByStem = new Map();
  let indexed = null;

  /** @typedef {{score: number, metadata: object}} Hit */
  /** @typedef {Map<string, Hit>} Hits By the section's address. */

  const squashed = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
  const american = (word) => word.replace(/(?<=\w{3})is(?=(e[sdr]?|ing|ations?)$)/, "iz").replace(/(?<=\w{3})our/, "or");
  const stemOf = (word) => lunr.stemmer(new lunr.Token(american(squashed(word)))).toString();
  const isStopWord = (word) => !lunr.stopWordFilter(new lunr.Token(word));
  const groups = synonyms.map((group) => group.map((phrase) => ({ words: phrase.split(" "), stem: stemOf(phrase) })));

  /** @param {object} index A term such as `(llama.cpp),` is found as llama, cpp and llamacpp. */
  function learnTerms(index) {
    indexed = index;
    termsByStem = new Map();
    for (const term of Object.keys(index.invertedIndex).filter((each) => !each.includes("*"))) {
      const words = term.match(/[\p{L}\p{N}]+/gu) ?? [];
      const pieces = term.match(/\p{L}{2,}|\p{N}{3,}/gu) ?? [];
      for (const stem of new Set([term, ...words, ...pieces].map(stemOf).filter(Boolean))) {
        if (!termsByStem.has(stem)) termsByStem.set(stem, new Set());
        termsByStem.get(stem).add(term);
      }
    }
  }

  /**
   * @param {Array<{ref: string, score: number, matchData: {metadata: object}}>} results
   * @returns {Hits}
   */
  function hitsOf(results) {
    return new Map(results.map(({ ref, score, matchData }) => [ref, { score, metadata: matchData.metadata }]));
  }

  /**
   * @param {string} word
   * @returns {Hits} Of all its forms.
   */
  function formsOf(word) {
    const terms = [...(termsByStem.get(stemOf(word)) ?? [])];
    if (!terms.length) return new Map();
    return hitsOf(indexed.query((query) => query.term(terms, { usePipeline: false })));
  }

  /**
   * @param {Hit} hit
   * @returns {Array<{term: string, field: string, position: number}>}
   */
  function placesOf({ metadata }) {
    return Object.entries(metadata).flatMap(([term, fields]) =>
      Object.entries(fields).flatMap(([field, { position }]) => position.map((at) => ({ term, field, position: at }))),
    );
  }

  /**
   * @param {string[]} words
   * @returns {Hits} Where they follow one another. The index has no stop words, but counts their places.
   */
  function phrase(words) {
    const wanted = words.map((word, offset) => ({ word, offset })).filter(({ word }) => !isStopWord(word));
    const found = wanted.map(({ word }) => formsOf(word));
    if (found.length < 2) return words.length === 1 ? (found[0] ?? new Map()) : new Map();
    const hits = new Map();
    for (const [ref, first] of found[0]) {
      if (!found.every((each) => each.has(ref))) continue;
      const places = found.map((each) => placesOf(each.get(ref)));
      const metadata = Object.create(null);
      for (const start of places[0]) {
        const isAt = (index) => (place) =>
          place.field === start.field && place.position === start.position + wanted[index].offset - wanted[0].offset;
        const run = places.map((each, index) => each.find(isAt(index)));
        for (const { term, field, position } of run.every(Boolean) ? run : []) {
          metadata[term] ??= {};
          metadata[term][field] ??= { position: [] };
          if (!metadata[term][field].position.includes(position)) metadata[term][field].position.push(position);
        }
      }
      if (Object.keys(metadata).length) hits.set(ref, { score: first.score * found.length, metadata });
    }
    return hits;
  }

  /**
   * @param {string} word
   * @param {number} most
   * @returns {string[][]} Each way to write it as up to that many words of the site.
   */
  function waysApart(word, most) {
    const ways = termsByStem.has(stemOf(word)) ? [[word]] : [];
    for (let cut = 1; most > 1 && cut < word.length; cut++) {
      const head = word.slice(0, cut);
      if (termsByStem.has(stemOf(head))) ways.push(...waysApart(word.slice(cut), most - 1).map((rest) => [head, ...rest]));
    }
    return ways;
  }

  /**
   * @param {string} word
   * @returns {string[][]} The phrases that mean the same as it, or as a word that it is the beginning of.
   */
  function synonymsOf(word) {
    const stem = stemOf(word);
    const mayGuess = word.length >= LEAST_LETTERS_TO_GUESS && !termsByStem.has(stem);
    const isMeant = (entry) => entry.stem === stem || (mayGuess && entry.words.length === 1 && entry.words[0].startsWith(word));
    return groups.filter((group) => group.some(isMeant)).flatMap((group) => group.map(({ words }) => words));
  }

  /**
   * @param {string[]} words One typed word, or several that may be one word or one phrase on the site.
   * @returns {Array<{weight: number, hits: Hits}>}
   */
  function readings(words) {
    const word = squashed(words.join(""));
    const all = [];
    const add = (weight, hits) => hits.size && all.push({ weight, hits });
    if (words.length === 1) add(WEIGHTS.typed, hitsOf(plainSearch.call(indexed, `${words[0]}*`)));
    if (!word || word.length > LONGEST_WORD) return all;
    add(WEIGHTS.form, formsOf(word));
    for (const way of waysApart(word, 3).filter(({ length }) => length > 1)) add(WEIGHTS.apart, phrase(way));
    for (const synonym of synonymsOf(word)) add(WEIGHTS.synonym, phrase(synonym));
    if (!all.length && words.length === 1 && word.length >= LEAST_LETTERS_TO_GUESS && !/\d/.test(word)) {
      add(WEIGHTS.slip, hitsOf(plainSearch.call(indexed, `${word}~1`)));
    }
    return all;
  }

  /**
   * @param {string[]} words
   * @returns {Map<string, {scores: number[], metadata: object}>} For each section, the best score of each word.
   */
  function sectionsWith(words) {
    const sections = new Map();
    const credit = ({ weight, hits }, start, end) => {
      for (const [ref, hit] of hits) {
        const { scores, metadata } = sections.get(ref) ?? { scores: words.map(() => 0), metadata: {} };
        // A word in a title scores a thousandfold, which would outweigh all the other typed words.
        const score = weight * Math.log1p(hit.score);
        for (let index = start; index < end; index++) scores[index] = Math.max(scores[index], score);
        sections.set(ref, { scores, metadata: { ...hit.metadata, ...metadata } });
      }
    };
    for (let start = 0; start < words.length; start++) {
      for (let end = start + 1; end <= Math.min(start + LONGEST_PHRASE, words.length); end++) {
        // "to" would find every "token". As the last word, it may be the start of one.
        const isFiller = end === start + 1 && end < words.length && isStopWord(words[start]);
        if (!isFiller) readings(words.slice(start, end)).forEach((reading) => credit(reading, start, end));
      }
    }
    return sections;
  }

  lunr.Index.prototype.search = function search(query) {
    // Quotes and the like ask for exactly what was typed.
    if (SYNTAX.test(query)) return plainSearch.call(this, query);
    if (indexed !== this) learnTerms(this);
    const words = query.toLowerCase().split(/\*?(?:\s+|$)/).filter(Boolean);
    return [...sectionsWith(words)].map(([ref, { scores, metadata }]) => {
      const found = words.filter((_, index) => scores[index] > 0);
      // Material lists a typed word as missing unless a matched term begins with it.
      const terms = { ...Object.fromEntries(found.map((word) => [word, {}])), ...metadata };
      const share = found.length / words.length;
      return { ref, score: scores.reduce((sum, score) => sum + score) * share ** 4, matchData: { metadata: terms } };
    });
  };
})([/* synonyms */]);
