// Read by scripts/lint-scripts, which puts these packages on NODE_PATH.
'use strict';

const js = require('@eslint/js');
const globals = require('globals');

const PAGE = '**/oracle/lib/page.mjs'; // runs only in Chromium
const REPORT = '**/report/page/*.js'; // joined into one script, whose names tsc checks

module.exports = [
    js.configs.recommended,
    {files: ['**/*.js', '**/*.cjs'], ignores: [REPORT], languageOptions: {sourceType: 'commonjs', globals: globals.node}},
    {files: ['**/*.mjs'], ignores: [PAGE], languageOptions: {globals: globals.nodeBuiltin}},
    {files: [PAGE], languageOptions: {globals: globals.browser}},
    {files: [REPORT], languageOptions: {sourceType: 'script'}, rules: {'no-undef': 'off', 'no-unused-vars': ['error', {vars: 'local'}]}}
];
