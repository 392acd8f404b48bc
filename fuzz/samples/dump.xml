<mediawiki><siteinfo><base>https://example.org/wiki/Main</base></siteinfo>
<page><title>Rose é</title><ns>0</ns><revision><text>{{Box|a=b}}
'''Roses''' are [[Plant|plant]]s{{cn}}.&lt;ref&gt;X&lt;/ref&gt; They grow {{convert|2|m}}.
== Use ==
* scent
[[File:A.jpg|thumb|A [[bud]]]] {| |a |} [https://example.org b]</text></revision></page></mediawiki>
