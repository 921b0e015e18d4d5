<author lang="en">
	<documents>
		<document><![CDATA[All Blacks by twenty, easy as bro]]></document>
		<document><![CDATA[Black Caps collapse right on schedule]]></document>
		<document><![CDATA[Sweet as day for a fish out of Tauranga]]></document>
		<document><![CDATA[Christchurch roadworks, now in their sixth season #nzpol]]></document>
		<document><![CDATA[Crusaders scrum is a machine]]></document>
		<document><![CDATA[Chur mate, beers are in the chilly bin]]></document>
		<document><![CDATA[Only in NZ does the rugby lead the news]]></document>
	</documents>
</author>
