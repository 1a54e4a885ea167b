<?php
// The test wiki's settings, added to those that the installer writes.

$wgServer = 'http://' . ( $_SERVER['HTTP_HOST'] ?? '127.0.0.1' );
$wgCacheDirectory = __DIR__ . '/cache';
$wgUploadDirectory = __DIR__ . '/images';
$wgJobRunRate = 0;
$wgPingback = false;
$wgUnwatchedPageThreshold = 2;
$wgExtraNamespaces = [ 100 => 'Nest', 101 => 'Nest_talk' ];

// Small limits make a small wiki continue its replies, as a large one does.
$wgAPIMaxResultSize = 20000;
$wgHooks['APIGetAllowedParams'][] = static function ( $module, &$parameters ) {
	if ( isset( $parameters['limit'][ApiBase::PARAM_MAX] ) ) {
		$parameters['limit'][ApiBase::PARAM_MAX] = 4;
		if ( isset( $parameters['limit'][ApiBase::PARAM_DFLT] ) ) {
			$parameters['limit'][ApiBase::PARAM_DFLT] = 4;
		}
	}
};
