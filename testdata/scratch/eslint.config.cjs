// Read by scripts/lint-scripts, which puts these packages on NODE_PATH.
'use strict';

const js = require('@eslint/js');
const globals = require('globals');

const PAGE = '**/oracle/lib/page.mjs'; // runs only in Chromium

module.exports = [
    js.configs.recommended,
    {files: ['**/*.js', '**/*.cjs'], languageOptions: {sourceType: 'commonjs', globals: globals.node}},
    {files: ['**/*.mjs'], ignores: [PAGE], languageOptions: {globals: globals.nodeBuiltin}},
    {files: [PAGE], languageOptions: {globals: globals.browser}}
];
